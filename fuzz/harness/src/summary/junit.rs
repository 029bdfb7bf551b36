//! A summary as JUnit XML, for CI engines.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Entry, Summary};
use crate::report::printable;

struct Test {
    name: String,
    /// The element within it, unless it passed.
    problem: Option<Problem>,
}

struct Problem {
    /// `failure`, `error` or `skipped`.
    element: &'static str,
    message: String,
    text: String,
}

impl Test {
    fn write(&self, xml: &mut Writer<Vec<u8>>) -> io::Result<()> {
        let name = printable(&self.name);
        let test = xml
            .create_element("testcase")
            .with_attributes([("classname", "lockstep"), ("name", &name)]);
        let Some(Problem { element, message, text }) = &self.problem else {
            return test.write_empty().map(drop);
        };
        let problem = |xml: &mut Writer<Vec<u8>>| {
            let problem =
                xml.create_element(*element).with_attribute(("message", &*printable(message)));
            problem.write_text_content(BytesText::new(&printable(text))).map(drop)
        };
        test.write_inner_content(problem).map(drop)
    }
}

impl Summary {
    /// A test for each file and each seed, and one more for each further finding in it. A run that
    /// did not finish is an error, and a known bug or a rule that was not applied is a skipped test.
    fn tests(&self) -> Vec<Test> {
        let mut tests = Vec::new();
        for source in &self.sources {
            let parts = self.findings.iter().flat_map(Entry::parts);
            let before = tests.len();
            tests.extend(parts.filter(|part| part.sources.contains(source)).map(|part| {
                let message = part.signature.clone();
                let name = format!("{source}: {message}");
                let problem = Problem { element: "failure", message, text: part.plain() };
                Test { name, problem: Some(problem) }
            }));
            tests.extend(
                (tests.len() == before).then(|| Test { name: source.clone(), problem: None }),
            );
        }
        let noted = |name: &str, element, text: String| {
            let message = text.lines().next().unwrap_or_default().to_owned();
            Test { name: name.to_owned(), problem: Some(Problem { element, message, text }) }
        };
        for bug in &self.known_bugs {
            let note = bug.signature.as_ref().map(|signature| format!("known: {signature}"));
            tests.extend(note.map(|note| noted(&bug.file, "skipped", note)));
        }
        tests.extend(self.mark_note().map(|note| noted("marks", "skipped", note)));
        tests.extend(self.shard_note().map(|note| noted("shards", "skipped", note)));
        tests.extend(self.shortfall().map(|why| noted("the whole run", "error", why)));
        tests
    }

    /// The JUnit XML of `check --junit`.
    pub fn junit(&self) -> String {
        let tests = self.tests();
        let count = |element| {
            let problems = tests.iter().filter_map(|test| test.problem.as_ref());
            problems.filter(|problem| problem.element == element).count().to_string()
        };
        let totals = [
            ("name", "lockstep".to_owned()),
            ("tests", tests.len().to_string()),
            ("failures", count("failure")),
            ("errors", count("error")),
            ("skipped", count("skipped")),
            ("time", format!("{:.3}", self.time.seconds)),
        ];
        let totals = || totals.iter().map(|(key, value)| (*key, value.as_str()));
        let suite = |xml: &mut Writer<Vec<u8>>| {
            tests.iter().try_for_each(|test| test.write(xml))?;
            let text = self.full_text();
            xml.create_element("system-out").write_text_content(BytesText::new(&text)).map(drop)
        };
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        let declared = xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)));
        let written = declared.and_then(|()| {
            let suites = xml.create_element("testsuites").with_attributes(totals());
            suites
                .write_inner_content(|xml| {
                    let one = xml.create_element("testsuite").with_attributes(totals());
                    one.write_inner_content(suite).map(drop)
                })
                .map(drop)
        });
        written.expect("writing to memory does not fail");
        String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n"
    }
}
