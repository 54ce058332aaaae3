//! Sets a value deep inside some JSON, by a short path.

use serde_json::Value;

use crate::util::json::Lenient;

/// As a key in a path, it stands for a new last item of a list.
const APPEND: &str = "+";

/// Sets the value at a path such as `plugins/0/name` or `plugins/+`, making objects and lists on
/// the way.
pub fn put(value: &mut Value, path: &str, new: impl Into<Value>) {
    let mut place = value;
    for key in path.split('/') {
        place = step_into(place, key);
    }
    *place = new.into();
}

fn step_into<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    let length = value.items().len();
    if key == APPEND {
        *value = [value.items(), &[Value::Null]].concat().into();
        return &mut value[length];
    }
    if let Ok(index) = key.parse::<usize>()
        && index < length
    {
        return &mut value[index];
    }
    if !value.is_object() {
        // Indexing null by a key makes an object of it.
        *value = Value::Null;
    }
    &mut value[key]
}
