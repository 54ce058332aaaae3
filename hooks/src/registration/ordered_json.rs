//! An editable JSON tree that keeps the order of members and the spelling of values.
//!
//! It is for editing a user's file. `serde_json::Value` would sort the keys and turn `1.50` into
//! `1.5`.

use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::json::Json;

pub enum OrderedJson {
    Object(Vec<(String, OrderedJson)>),
    Array(Vec<OrderedJson>),
    /// Any other value, as it was written.
    Scalar(Box<RawValue>),
}

impl OrderedJson {
    /// `text` must have parsed as a `serde_json::Value`, which shows that it is well formed and
    /// bounds the depth of the recursion here.
    pub fn parse(text: &str) -> Self {
        Self::from_json(Json::parse(text).unwrap_or(Json::NULL))
    }

    pub fn string(text: &str) -> Self {
        Self::Scalar(to_raw_value(text).expect("any string can be written as JSON"))
    }

    fn null() -> Self {
        Self::Scalar(RawValue::NULL.to_owned())
    }

    fn from_json(json: Json) -> Self {
        if let Some(object) = json.object() {
            let mut members = Vec::new();
            for (key, value) in object.members() {
                members.push((key.to_owned(), Self::from_json(value)));
            }
            Self::Object(members)
        } else if let Some(items) = json.array() {
            Self::Array(items.into_iter().map(Self::from_json).collect())
        } else {
            let raw = RawValue::from_string(json.raw().to_owned());
            Self::Scalar(raw.expect("a Json is well formed"))
        }
    }

    /// The member `key`, which is added as `null` if it is missing.
    ///
    /// If this value is not an object, it first becomes an empty one.
    pub fn member(&mut self, key: &str) -> &mut Self {
        let Self::Object(members) = self else {
            *self = Self::Object(Vec::new());
            return self.member(key);
        };
        // Of repeated keys the last counts, as in the clients.
        let index = match members.iter().rposition(|(name, _)| name == key) {
            Some(index) => index,
            None => {
                members.push((key.to_owned(), Self::null()));
                members.len() - 1
            }
        };
        let (_, value) = &mut members[index];
        value
    }

    /// The array's items. If this value is not an array, it first becomes an empty one.
    pub fn items(&mut self) -> &mut Vec<Self> {
        let Self::Array(items) = self else {
            *self = Self::Array(Vec::new());
            return self.items();
        };
        items
    }
}

impl Serialize for OrderedJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, value)| (key, value)))
            }
            Self::Array(items) => serializer.collect_seq(items),
            Self::Scalar(raw) => raw.serialize(serializer),
        }
    }
}
