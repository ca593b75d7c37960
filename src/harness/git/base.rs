//! Finds the commit that a change is compared with. Where history leaves a doubt, it asks.

use anyhow::{Context, Result, bail};
use immune_forge::change::Commit;

use super::{Ask, Repository};

const TRUNKS: [&str; 5] = ["main", "master", "trunk", "develop", "stable"];

struct Branch {
    reference: String,
    name: String,
    is_remote: bool,
}

/// Whether changes are merged into a branch of this name: `main`, `release/2.1`, `3.x` and the like.
fn is_long_lived(name: &str) -> bool {
    let prefixes = ["release", "releases", "support", "stable", "maint"];
    let version = name
        .split_once(['/', '-'])
        .filter(|(prefix, _)| prefixes.contains(prefix))
        .map_or(name, |(_, version)| version);
    let parts: Vec<_> = version.trim_start_matches('v').split('.').collect();
    let is_version = parts.iter().all(|part| *part == "x" || part.parse::<u32>().is_ok());
    // A bare number is mostly a ticket's.
    TRUNKS.contains(&name) || (is_version && (parts.len() > 1 || version != name))
}

impl Repository {
    /// Gives the commit that `revision` names, or else the last one that is not this branch's own work.
    pub fn base(&self, revision: Option<&str>) -> Result<Commit> {
        if let Some(revision) = revision {
            let hint = || {
                format!(
                    "--base {revision:?} names no commit here; a shallow clone may need to fetch it"
                )
            };
            return self.commit(revision).with_context(hint);
        }
        let head = self
            .commit("HEAD")
            .context("the repository has no commit yet; commit the old code first")?;
        let targets = self.targets()?;
        if targets.is_empty() {
            return Ok(head);
        }
        // In the middle of a merge, what is being merged in counts as part of the branch.
        let tips: Vec<_> = [Some(head), self.commit("MERGE_HEAD")].into_iter().flatten().collect();
        let point = |target: &String| {
            self.git(&["merge-base", target]).args(tips.iter().map(Commit::id)).text().ok()
        };
        let points: Vec<_> =
            targets.iter().filter_map(|target| Some((point(target)?, target))).collect();
        if points.is_empty() {
            bail!(
                "this branch shares no history with the main one, as in a shallow clone; give --base"
            );
        }
        let latest = self
            .git(&["merge-base", "--independent"])
            .args(points.iter().map(|(point, _)| point))
            .text()?;
        Commit::new(&latest).with_context(|| {
            let names: Vec<_> = points
                .iter()
                .filter(|(point, _)| latest.contains(point))
                .map(|(_, target)| target.as_str())
                .collect();
            format!("this branch may be meant for {}; give --base", names.join(" or "))
        })
    }

    /// Gives the branches that this one may be merged into. None means that it is the only main one.
    pub fn targets(&self) -> Result<Vec<String>> {
        let listing = self
            .git(&["for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes"])
            .text()?;
        let (mut branches, mut defaults) = (Vec::new(), Vec::new());
        for (reference, default) in listing.lines().filter_map(|line| line.split_once(' ')) {
            let remote = reference
                .strip_prefix("refs/remotes/")
                .and_then(|rest| rest.split_once('/'))
                .map(|(_, name)| name);
            match remote.or(reference.strip_prefix("refs/heads/")).filter(|_| default.is_empty()) {
                Some(name) => branches.push(Branch {
                    reference: reference.into(),
                    name: name.into(),
                    is_remote: remote.is_some(),
                }),
                None => defaults.push(default),
            }
        }
        let current = self.git(&["symbolic-ref", "--quiet", "HEAD"]).text().unwrap_or_default();
        let current = current.strip_prefix("refs/heads/").unwrap_or_default();
        let those = |is_wanted: &dyn Fn(&Branch) -> bool| -> Vec<_> {
            branches
                .iter()
                .filter(|branch| is_wanted(branch))
                .map(|branch| branch.reference.clone())
                .collect()
        };
        let pushed = those(&|branch| branch.is_remote && branch.name == current);
        let others = those(&|branch| is_long_lived(&branch.name) && branch.name != current);
        // A remote's default branch may be someone's topic, so it is the last resort.
        let by_default = those(&|branch| defaults.contains(&branch.reference.as_str()));
        let is_alone = branches.iter().all(|branch| branch.name == current);
        match (is_long_lived(current), others.is_empty()) {
            (true, _) if TRUNKS.contains(&current) || !pushed.is_empty() => Ok(pushed),
            (_, false) => Ok(others),
            _ if !by_default.is_empty() => Ok(by_default),
            _ if is_alone && !current.is_empty() => Ok(pushed),
            _ => bail!("found no main branch to compare with; give --base"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_long_lived;

    #[test]
    fn a_topic_is_not_taken_for_a_release_branch() {
        assert!(
            ["main", "3.x", "v1.2", "release/2.1", "release-2", "stable/4.2.x"]
                .into_iter()
                .all(is_long_lived)
        );
        assert!(
            !["1234", "release-notes", "fix/2.1", "main-fix", ""].into_iter().any(is_long_lived)
        );
    }
}
