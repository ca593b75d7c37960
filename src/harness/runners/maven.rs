//! Maven with Surefire, whose unit is a class.

use immune_forge::change::{Results, TroubleKind};

use super::failure::from_first;
use super::recipe::strings;
use super::runner::with_lines_replaced;
use super::{Cases, Choice, Ended, Recipe, Runner, Survey, Tree};

pub struct Maven;

impl Runner for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        let program = if survey.has("mvnw") { "./mvnw" } else { "mvn" };
        let reports = "find . -path '*/surefire-reports/TEST-*.xml'";
        let options = "--batch-mode -Dmaven.test.failure.ignore -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false -DtrimStackTrace=false";
        let modules = survey.folders_with("pom.xml").filter(|module| !module.contains("src/"));
        survey.has("pom.xml").then(|| Recipe {
            tests: strings(["**/src/test/**"]),
            build: modules.map(|module| format!("{module}target")).collect(),
            run: format!("{reports} -delete\n{program} {options} test {{tests}}\n{reports} -exec cat {{}} + > {{report}}\n"),
            ..Recipe::default()
        })
    }

    /// These are the classes that Surefire runs unless it is told otherwise.
    fn files(&self) -> &'static [&'static str] {
        &["**/src/test/*/**/{Test*,*Test,*Tests,*TestCase}.{java,kt,groovy}"]
    }

    fn case_prefix(&self, unit: &str, _: &dyn Tree) -> String {
        class_of(unit)
    }

    fn defines_tests(&self, source: &str) -> bool {
        source.contains("Test") && source.contains("void ") && !source.contains("abstract class")
    }

    /// A method ends at the first brace that is indented as its heading is.
    fn without_test_at(&self, file: &str, source: &str, line: usize) -> Option<String> {
        let lines = Vec::from_iter(source.lines().zip(1..).filter(|_| file.ends_with(".java")));
        let before = lines.get(..line)?;
        if before.last()?.0.starts_with("import ") {
            return Some(with_lines_replaced(source, line..=line, ""));
        }
        let at =
            before.iter().rposition(|(text, _)| text.contains("void ") && text.contains('('))?;
        let (above, method) = lines.split_at(at);
        let &(heading, start) = method.first()?;
        let closing = format!("{}}}", heading.strip_suffix(heading.trim_start())?);
        let (_, end) = method.iter().find(|(text, number)| {
            text.trim_end() == closing || (*number == start && text.trim_end().ends_with('}'))
        })?;
        let is_annotation =
            |text: &str| text.trim_start().starts_with('@') && !text.contains("void ");
        let marks = above.iter().rev().take_while(|(text, _)| is_annotation(text));
        let is_test = marks.clone().any(|(text, _)| text.contains("Test"))
            || ["Test ", "void test"].iter().any(|sign| heading.contains(sign));
        (is_test && line <= *end)
            .then(|| with_lines_replaced(source, start - marks.count()..=*end, ""))
    }

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        // A case may be called `Inner::method(String)[1]`, and only a method can be chosen.
        let classes = choice.units.iter().map(|unit| class_of(unit));
        let chosen: Vec<_> = match choice.cases {
            Cases::All => classes.flat_map(|class| [class.clone(), class + "$*"]).collect(),
            Cases::None => strings(["NoClassHasThisName"]),
            Cases::One(name) => {
                let method =
                    name.rsplit("::").next().and_then(|name| name.split(['(', '[', '{']).next());
                classes.map(|class| format!("{class}*#{}", method.unwrap_or(name))).collect()
            }
        };
        vec![format!("-Dtest={}", chosen.join(","))]
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        if !ended.report.is_empty() {
            // Surefire calls any exception an error, as when the code throws on an attack's input.
            let report = String::from_utf8_lossy(ended.report)
                .replace("<error", "<failure")
                .replace("</error>", "</failure>");
            return Ended { report: report.as_bytes(), ..*ended }.results();
        }
        let errors =
            Vec::from_iter(ended.log.lines().filter(|line| !line.contains("INFO"))).join("\n");
        match from_first(&errors, |line| line.contains("ERROR") && line.contains(".java")) {
            Some(error) => Results::troubled(TroubleKind::Unbuilt, error),
            None if ended.exit_code == 0 => Results::default(),
            None => ended.without_report(),
        }
    }
}

/// `src/test/java/toy/GuardTest.java` holds `toy.GuardTest`.
fn class_of(file: &str) -> String {
    let inside = file
        .rsplit("src/test/")
        .next()
        .and_then(|rest| rest.split_once('/'))
        .map_or(file, |(_, inside)| inside);
    inside.rsplit_once('.').map_or(inside, |(class, _)| class).replace('/', ".")
}
