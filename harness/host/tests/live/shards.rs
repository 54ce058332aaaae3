//! `--shard`: parts of one matrix, run apart and put together by `report`.

use serde_json::json;

use super::machine::Live;
use crate::support::plugin::always;
use crate::support::{Exit, Ran, Verdict};

fn titles(ran: &Ran) -> Vec<String> {
    ran.reports().iter().map(|report| report.title()).collect()
}

#[test]
fn report_merges_shards_and_tells_a_missing_cell_from_an_unsupported_one() {
    use Verdict::{Pass, Rejected, Unsupported};
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/cases/good-context/plugin", "plugin");
    // Codex has no PostToolBatch.
    for (name, event) in [
        ("a", "Stop"),
        ("b", "Stop"),
        ("c", "Stop"),
        ("d", "PostToolBatch"),
    ] {
        let scenario = format!(
            r#"plugin = "plugin"
            step = [{{ prompt = "hi", expect = {{ not_ran = "{event}" }} }}]"#
        );
        live.write(&format!("{name}.toml"), &scenario);
    }

    // The order of the arguments must not change the split.
    let first = live.drive("run a.toml b.toml c.toml d.toml --client codex --shard 1/2 --out one");
    let second = live.drive("run d.toml c.toml b.toml a.toml --client codex --shard 2/2 --out two");
    assert_eq!(titles(&first.exits(Exit::Pass)), ["a", "b"]);
    assert_eq!(titles(&second.exits(Exit::CannotRun)), ["c", "d"]);

    let whole = live.run("report one two --json").exits(Exit::CannotRun);
    assert_eq!(titles(&whole), ["a", "b", "c", "d"]);
    assert_eq!(whole.verdicts(), [Pass, Pass, Pass, Unsupported]);

    // One shard given twice does not stand in for the other.
    let partial = live.run("report one one --json");
    assert_eq!(titles(&partial)[4..], ["c", "d"]);
    assert_eq!(partial.verdicts()[4..], [Rejected, Unsupported]);
}

#[test]
fn report_names_each_lost_receipt_and_shard_of_a_check() {
    let Some(live) = Live::new() else { return };
    // The two plugins have one name.
    let events = json!({ "SessionStart": always("echo rules") });
    live.write_plugin("shop/a", &events);
    live.write_plugin("shop/b", &events);
    let listing = json!({ "plugins": [
        { "name": "a", "source": "./a" },
        { "name": "b", "source": "./b" },
    ] });
    live.write("shop/.claude-plugin/marketplace.json", &listing.to_string());
    for shard in [1, 2] {
        let check = format!("check shop --shard {shard}/2 --out out/{shard}");
        live.drive(&check).exits(Exit::Pass);
    }
    let last_title = |receipts: &str| {
        let ran = live.run(&format!("report {receipts} --json"));
        titles(&ran.exits(Exit::Rejected)).pop().unwrap()
    };

    assert_eq!(
        titles(&live.run("report out --json").exits(Exit::Pass)).len(),
        6
    );
    assert_eq!(last_title("out/1"), "b: check demo");
    live.shell("mv out/2/b/*.spaces.* lost");
    assert_eq!(last_title("out"), "b: check demo [spaces]");
    live.shell("rm -r out/2");
    assert_eq!(last_title("out lost"), "b: trials demo");
}
