//! `report` and `diff`: stored receipts, judged again and set beside each other.

use serde_json::json;

use super::Exit;
use super::arguments::{Diff, Report};
use super::console::Console;
use super::report_file::{HTML, MARKDOWN, ReportFile, resolved};
use super::results::Results;
use crate::error::{Error, Result};
use crate::receipt::sign::Signers;
use crate::receipt::{self, Evidence};
use crate::report::terminal::{self, DIM, paint};
use crate::report::{
    behaviour, html, json_line, json_text, markdown, missing, overview, shell_word,
};
use crate::rules::Verdict;
use crate::run::Judged;
use crate::text::count;

pub fn report(arguments: &Report, console: &Console) -> Result<Exit> {
    let Report {
        replay,
        html,
        markdown,
    } = arguments;
    let paths: Vec<_> = [html, markdown, &replay.output.junit]
        .into_iter()
        .flatten()
        .map(|it| resolved(it))
        .collect();
    if let Some(twice) = paths
        .iter()
        .find(|path| paths.iter().filter(|other| other == path).count() > 1)
    {
        return Err(Error::input(
            format!("{} is named for two reports", twice.display()),
            "give each its own file",
        ));
    }
    let (html, markdown) = (
        ReportFile::claim(HTML, html.as_deref())?,
        ReportFile::claim(MARKDOWN, markdown.as_deref())?,
    );
    let signers = replay.signers.as_deref().map(Signers::load).transpose()?;
    let found = replay
        .receipts
        .iter()
        .map(|path| receipt::open_all(path))
        .collect::<Result<Vec<_>>>()?;
    let found: Vec<_> = found.into_iter().flatten().collect();
    // Who names one receipt's own folder asks about that run, and not about the matrix that it was part of.
    let is_lone =
        matches!(&found[..], [only] if only.path == replay.receipts[0] && only.path.is_dir());

    let (mut results, mut articles) = (Results::new(console, &replay.output)?, Vec::new());
    results.expect(found.len());
    for opened in found {
        let path = opened.path.clone();
        match opened
            .files()
            .and_then(|files| Ok((Evidence::read(&files, signers.as_ref())?, files)))
        {
            Ok((evidence, files)) => {
                let judged = Judged::of(&evidence, path);
                if html.is_some() {
                    articles.push(html::article(articles.len(), &judged, &evidence, &files)?);
                }
                results.show(judged, json!({ "replayed": true }), "");
            }
            Err(error) => results.add_cell(
                Some((path.display().to_string(), "unknown client".into())),
                Err(error),
            ),
        }
    }
    let missing = missing::cells(&results.batch().judged)?;
    if !is_lone {
        missing
            .into_iter()
            .for_each(|cell| results.show(cell, json!({ "replayed": true }), ""));
    } else if !missing.is_empty() {
        console.note(&format!(
            "This receipt is one of {}; the others are not looked for.\n",
            missing.len() + 1
        ));
    }
    let written = [
        html.map(|file| file.write(&html::page(results.batch(), &articles)?)),
        markdown.map(|file| file.write(&markdown::page(results.batch(), true))),
    ];
    written
        .into_iter()
        .flatten()
        .filter_map(Result::err)
        .for_each(|error| results.raise(console.error(&error)));
    results.close(None)
}

pub fn diff(arguments: &Diff, console: &Console) -> Result<Exit> {
    let signers = arguments
        .signers
        .as_deref()
        .map(Signers::load)
        .transpose()?;
    let judge = |path: &std::path::Path| {
        let several = |found: Vec<receipt::Opened>| {
            let remedy = format!("name one of them, such as {}", shell_word(&found[0].path));
            Error::input(
                format!("{} holds {} receipts", path.display(), found.len()),
                remedy,
            )
        };
        let [opened] = receipt::open_all(path)?.try_into().map_err(several)?;
        Ok::<_, Error>(Judged::of(
            &Evidence::read(&opened.files()?, signers.as_ref())?,
            path.into(),
        ))
    };
    let both = [judge(&arguments.old)?, judge(&arguments.new)?];
    let print = |json: String, text: String| match arguments.json {
        true => console.print(&(json + "\n")),
        false => console.print(&text),
    };
    let rejected: Vec<_> = both
        .iter()
        .filter(|judged| judged.report.verdict == Verdict::Rejected)
        .collect();
    for judged in &rejected {
        let text = format!(
            "{}\n{}\n",
            terminal::heading(judged),
            terminal::findings(judged, console.width())
        );
        print(json_line(judged, json!({ "replayed": true })), text);
        let path = judged
            .receipt
            .as_deref()
            .map(shell_word)
            .unwrap_or_default();
        console.note(&paint(
            DIM,
            &format!("{path} is rejected, so it shows no behaviour to compare.\n"),
        ));
    }
    if !rejected.is_empty() {
        return Ok(Exit::Rejected);
    }
    let differences = behaviour::differences(&both[0].report, &both[1].report);
    let [old, new] = both.each_ref().map(|judged| {
        format!(
            "{} on {}",
            judged.report.title(),
            judged.report.client.label()
        )
    });
    let text = format!(
        "{}\n{}{} in behaviour.\n{}",
        paint(DIM, &format!("- {old}\n+ {new}\n")),
        overview::differences(&differences),
        if differences.is_empty() {
            "No difference".into()
        } else {
            count(differences.len(), "difference")
        },
        terminal::closing(&both, None, true, console.columns())
    );
    print(
        json_text(&json!({ "same": differences.is_empty(), "differences": differences })),
        text,
    );
    Ok(if differences.is_empty() {
        Exit::Pass
    } else {
        Exit::Fail
    })
}
