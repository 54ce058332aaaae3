//! What a plugin's manifest asks of its user: values for its options, and other plugins.

use serde_json::Value;

/// A value that the user gives when installing the plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct PluginOption {
    pub name: String,
    pub kind: OptionKind,
    pub is_required: bool,
    /// The client keeps it apart from its settings.
    pub is_secret: bool,
    /// Null where it has none.
    pub default: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OptionKind {
    Text,
    /// One text, or a list of them.
    Texts,
    Choice(Vec<String>),
    Number {
        min: Option<f64>,
        max: Option<f64>,
    },
    Boolean,
    File,
    Directory,
}

/// Another plugin, without which the client does not load this one.
#[derive(Clone, Debug, PartialEq)]
pub struct PluginDependency {
    pub name: String,
    /// `None` is the marketplace of the plugin that needs it.
    pub marketplace: Option<String>,
}

/// A manifest of another format, which hides the usual one and the hooks that it leads to.
#[derive(Clone, Debug, PartialEq)]
pub struct OverridingManifest {
    pub path: &'static str,
    /// The entry by which it would name the plugin's hooks.
    pub hooks_entry: &'static str,
}

impl OptionKind {
    /// Whether the client would let a user give this value.
    pub fn accepts(&self, value: &Value) -> bool {
        match self {
            Self::Text | Self::File | Self::Directory => value.is_string(),
            Self::Texts => match value.as_array() {
                Some(items) => items.iter().all(Value::is_string),
                None => value.is_string(),
            },
            Self::Choice(choices) => choices.iter().any(|choice| value == choice),
            Self::Number { min, max } => value.as_f64().is_some_and(|number| {
                min.is_none_or(|min| number >= min) && max.is_none_or(|max| number <= max)
            }),
            Self::Boolean => value.is_boolean(),
        }
    }
}

impl PluginDependency {
    /// `NAME`, or `NAME@MARKETPLACE`.
    pub fn id(&self) -> String {
        match &self.marketplace {
            Some(marketplace) => format!("{}@{marketplace}", self.name),
            None => self.name.clone(),
        }
    }
}
