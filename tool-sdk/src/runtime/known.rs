//! The files that a call may name by id.

use crate::assets::Listed;
use crate::content::{AssetId, Blob, IdPrefix, Kind, Part};
use crate::error::Error;
use crate::run::ForwardPolicy;
use crate::schema::FileKind;
use crate::sync::blocking;
use crate::tool::ToolContext;

const MOST_LISTED: usize = 20;

/// The newest first.
pub(super) struct Known(Vec<Listed>);

impl Known {
    pub(super) async fn of(cx: &ToolContext, policy: &ForwardPolicy) -> Self {
        let (run, policy) = (cx.run().clone(), policy.clone());
        Self(blocking(move || run.catalog().files(|part| policy.check_part(part).is_ok())).await)
    }

    pub(super) fn find(&self, prefix: IdPrefix) -> Result<&Listed, String> {
        let matches: Vec<&Listed> = self
            .0
            .iter()
            .filter(|file| prefix.starts(file.id))
            .collect();
        match matches[..] {
            [only] => Ok(only),
            [] => Err(format!("nothing in this conversation has the id {prefix}")),
            _ => {
                let whole: Vec<String> = matches
                    .iter()
                    .map(|file| describe(file, IdPrefix::whole(file.id)))
                    .collect();
                Err(format!(
                    "several ids start with {prefix}; give one of them whole: {}",
                    whole.join(", ")
                ))
            }
        }
    }

    /// A sentence that lists the files that a parameter of this `kind` takes.
    pub(super) fn offer(&self, kind: FileKind) -> String {
        let suits = |part: &Part| match kind {
            FileKind::Image => part.kind() == Kind::Image,
            FileKind::Audio => part.kind() == Kind::Sound,
            FileKind::Document => matches!(part.kind(), Kind::Pdf | Kind::Other),
            FileKind::Any => true,
        };
        let files: Vec<&Listed> = self
            .0
            .iter()
            .filter(|file| file.part.as_ref().is_some_and(suits))
            .collect();
        if files.is_empty() {
            return "This conversation has none. Without one, pass the file as base64 or a `data:` URL.".to_owned();
        }
        let newest = files.iter().take(MOST_LISTED);
        let mut listed: Vec<String> = newest
            .map(|file| describe(file, IdPrefix::short(file.id)))
            .collect();
        if files.len() > MOST_LISTED {
            listed.push(format!("and {} older ones", files.len() - MOST_LISTED));
        }
        format!(
            "These are available, the newest first: {}.",
            listed.join(", ")
        )
    }
}

fn describe(file: &Listed, id: IdPrefix) -> String {
    match &file.part {
        Some(part) => format!("{id} ({})", part.media_summary()),
        None => id.to_string(),
    }
}

pub(super) async fn load(
    id: AssetId,
    cx: &ToolContext,
    policy: &ForwardPolicy,
) -> Result<Blob, Error> {
    let policy = policy.clone();
    cx.load_if(id, move |part| policy.check_part(part).is_ok())
        .await
}
