//! A borrowed view of JSON text that decodes only what is asked for.
//!
//! Rows and events can hold megabytes of tool output that no hook needs, and JavaScript clients write unpaired
//! surrogates when they cut a string. `serde_json::Value` would copy the first and refuse the second.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// One well-formed value. A missing member reads as `null`.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(&'a str);

/// An object's members, in the order they were written.
#[derive(Debug, Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Json<'a> {
    pub const NULL: Self = Self("null");

    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str::<&RawValue>(text).ok().map(|raw| Self(raw.get()))
    }

    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// Whether this is the given string, which must need no escapes.
    pub fn is(self, word: &str) -> bool {
        self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) == Some(word)
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        self.0.starts_with('"').then(|| serde_json::from_str::<Text>(self.0).ok()).flatten().map(|text| text.0)
    }

    pub fn object(self) -> Option<Object<'a>> {
        self.0.starts_with('{').then(|| Object::parse(self.0).ok()).flatten()
    }

    pub fn get(self, key: &str) -> Self {
        self.object().map_or(Self::NULL, |object| object.get(key))
    }

    pub fn array(self) -> Option<Vec<Self>> {
        let items: Vec<&RawValue> = self.0.starts_with('[').then(|| serde_json::from_str(self.0).ok())??;
        Some(items.into_iter().map(|raw| Self(raw.get())).collect())
    }

    /// Every string value at any depth, in one pass over the text. Keys are left out.
    pub fn strings(self) -> impl Iterator<Item = Cow<'a, str>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            loop {
                rest = &rest[rest.find('"')?..];
                let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Text>();
                let text = values.next()?.ok()?;
                rest = rest[values.byte_offset()..].trim_start();
                if !rest.starts_with(':') {
                    return Some(text.0);
                }
            }
        })
    }
}

impl<'a> Object<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    /// Of repeated keys the last counts, as it does in the clients.
    pub fn get(&self, key: &str) -> Json<'a> {
        self.0.iter().rfind(|(name, _)| name == key).map_or(Json::NULL, |(_, value)| *value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(name, _)| name == key)
    }

    pub fn members(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|(key, value)| (&**key, *value))
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::with_capacity(16);
                while let Some((key, value)) = map.next_entry::<Text, &RawValue>()? {
                    members.push((key.0, Json(value.get())));
                }
                Ok(Object(members))
            }
        }

        deserializer.deserialize_map(Members)
    }
}

/// A string, read as bytes because serde_json lets an unpaired surrogate through only that way.
struct Text<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for Text<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;

        impl<'de> Visitor<'de> for Lossy {
            type Value = Text<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(Text(String::from_utf8_lossy(bytes)))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned().into()))
            }
        }

        deserializer.deserialize_bytes(Lossy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_are_the_decoded_values_without_the_keys() {
        let json = Json::parse(r#"{"a" : "x\"y", "b":[1,"z:",{"c":"\u00e9\\"}],"d":""}"#).unwrap();
        assert_eq!(json.strings().collect::<Vec<_>>(), ["x\"y", "z:", "é\\", ""]);
    }

    #[test]
    fn an_unpaired_surrogate_spoils_only_itself() {
        let text = Json::parse(r#"{"cut":"rm -rf \ud83d"}"#).unwrap().get("cut").text().unwrap();
        assert!(text.starts_with("rm -rf \u{fffd}"), "{text}");
    }
}
