//! A borrowed view of JSON text that decodes only what is asked for.
//!
//! Events and transcript rows are read through [`Object`] and [`Json`]. They can hold megabytes of
//! tool output that no hook needs, and JavaScript clients write unpaired surrogates when they cut a
//! string. `serde_json::Value` would copy the first and refuse the second.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// The text of one well-formed JSON value.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub const NULL: Self = Self("null");

    pub fn parse(text: &'a str) -> Option<Self> {
        let raw: &RawValue = serde_json::from_str(text).ok()?;
        Some(Self(raw.get()))
    }

    /// The value as it was written, with its quotes and escapes.
    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// Whether this is the string `word`. Nothing is decoded, so `word` must need no escapes.
    pub fn is(self, word: &str) -> bool {
        self.is_string() && &self.0[1..self.0.len() - 1] == word
    }

    /// The decoded string, if this is one.
    pub fn text(self) -> Option<Cow<'a, str>> {
        if !self.is_string() {
            return None;
        }
        let LossyString(text) = serde_json::from_str(self.0).ok()?;
        Some(text)
    }

    pub fn object(self) -> Option<Object<'a>> {
        if !self.0.starts_with('{') {
            return None;
        }
        Object::parse(self.0).ok()
    }

    pub fn array(self) -> Option<Vec<Self>> {
        if !self.0.starts_with('[') {
            return None;
        }
        let items: Vec<&RawValue> = serde_json::from_str(self.0).ok()?;
        Some(items.into_iter().map(|raw| Self(raw.get())).collect())
    }

    /// A member of this object, or `null` if there is none or this is not an object.
    ///
    /// Each call scans the text again. To read several members, take [`Self::object`] once.
    pub fn get(self, key: &str) -> Self {
        match self.object() {
            Some(object) => object.get(key),
            None => Self::NULL,
        }
    }

    /// Every string value at any depth, decoded. Keys are left out.
    pub fn strings(self) -> impl Iterator<Item = Cow<'a, str>> {
        StringValues { unread: self.0 }
    }
}

/// Scans from quote to quote, so the time is linear however deeply the JSON nests.
struct StringValues<'a> {
    unread: &'a str,
}

impl<'a> Iterator for StringValues<'a> {
    type Item = Cow<'a, str>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let opening_quote = self.unread.find('"')?;
            let from_quote = &self.unread[opening_quote..];
            let mut parser = serde_json::Deserializer::from_str(from_quote).into_iter();
            let LossyString(text) = parser.next()?.ok()?;
            self.unread = from_quote[parser.byte_offset()..].trim_start();

            let is_key = self.unread.starts_with(':');
            if !is_key {
                return Some(text);
            }
        }
    }
}

/// An object's members, in the order in which they were written.
#[derive(Debug, Default)]
pub struct Object<'a> {
    members: Vec<(Cow<'a, str>, Json<'a>)>,
}

impl<'a> Object<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    /// A member, or `null` if there is none. Of repeated keys the last counts, as in the clients.
    pub fn get(&self, key: &str) -> Json<'a> {
        match self.members.iter().rfind(|(name, _)| name == key) {
            Some((_, value)) => *value,
            None => Json::NULL,
        }
    }

    /// Whether the member is present, even as `null`.
    pub fn has(&self, key: &str) -> bool {
        self.members.iter().any(|(name, _)| name == key)
    }

    pub fn members(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.members
            .iter()
            .map(|(key, value)| (key.as_ref(), *value))
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor)
    }
}

struct ObjectVisitor;

impl<'de> Visitor<'de> for ObjectVisitor {
    type Value = Object<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        // Room for a typical event or transcript row.
        let mut members = Vec::with_capacity(16);
        while let Some((LossyString(key), value)) = map.next_entry::<_, &RawValue>()? {
            members.push((key, Json(value.get())));
        }
        Ok(Object { members })
    }
}

/// A string in which an unpaired surrogate has become U+FFFD.
struct LossyString<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for LossyString<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde_json lets an unpaired surrogate through only when asked for bytes.
        deserializer.deserialize_bytes(LossyStringVisitor)
    }
}

struct LossyStringVisitor;

impl<'de> Visitor<'de> for LossyStringVisitor {
    type Value = LossyString<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(LossyString(String::from_utf8_lossy(bytes)))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        let text = String::from_utf8_lossy(bytes).into_owned();
        Ok(LossyString(Cow::Owned(text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_are_the_decoded_values_without_the_keys() {
        let json = Json::parse(r#"{"a" : "x\"y", "b":[1,"z:",{"c":"\u00e9\\"}],"d":""}"#).unwrap();
        let strings: Vec<_> = json.strings().collect();
        assert_eq!(strings, ["x\"y", "z:", "é\\", ""]);
    }

    #[test]
    fn an_unpaired_surrogate_spoils_only_itself() {
        let json = Json::parse(r#"{"cut":"rm -rf \ud83d"}"#).unwrap();
        let text = json.get("cut").text().unwrap();
        assert_eq!(text, "rm -rf \u{fffd}\u{fffd}\u{fffd}");
    }
}
