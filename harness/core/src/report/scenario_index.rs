//! Where a step or an expectation stands in its scenario's text.

use std::ops::Range;

use crate::scenario::Spans;
use crate::util::text::LineIndex;
use crate::verdict::ScenarioPlace;

/// The text is read once, since a report may ask about thousands of steps.
pub struct ScenarioIndex<'a> {
    spans: Spans<'a>,
    lines: LineIndex,
}

impl<'a> ScenarioIndex<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            spans: Spans::new(text),
            lines: LineIndex::of(text),
        }
    }

    pub fn span_of(&self, place: ScenarioPlace) -> Range<usize> {
        match place {
            ScenarioPlace::Step(step) => self.spans.of(&["step", &step.to_string()]),
            ScenarioPlace::Expectation { step, index, key } => {
                self.spans
                    .of(&["step", &step.to_string(), "expect", &index.to_string(), key])
            }
            ScenarioPlace::Table(table) => self.spans.of(&["guard", &table.to_string()]),
            ScenarioPlace::Row { table, list, item } => {
                self.spans
                    .of(&["guard", &table.to_string(), list.word(), &item.to_string()])
            }
        }
    }

    pub fn line_of(&self, place: ScenarioPlace) -> usize {
        self.lines.line_at(self.span_of(place).start)
    }
}
