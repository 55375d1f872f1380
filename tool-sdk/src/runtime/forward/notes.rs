//! What a model is told in place of content, or beside it. The wording is outside semver.

use std::ops::Range;

use super::absence::Absence;
use super::scene::Scene;
use crate::content::{AssetId, Fitted, IdPrefix, Kind, SentImage};
use crate::text::{Size, shortened, shown_name};
use crate::transcript::{EarlierMessages, Keeper, Load, Summary};

/// The name of the tool that notes tell of.
pub(crate) const RECALL: &str = "recall";

pub(super) const PENDING: &str =
    "The call is waiting for the host's approval, and has not run to its end.";
pub(super) const EMPTY_RESULT: &str = "(The tool finished with no output.)";
pub(super) const EMPTY_ERROR: &str = "(The tool failed with no message.)";
pub(super) const ALL_FOR_CALLER: &str = "(The output is for the user only.)";
pub(super) const EMPTY_PROMPT: &str = "(The message is empty.)";
pub(super) const EMPTY_REPLY: &str = "(No reply.)";
pub(super) const BRIDGE: &str = "I have the results.";
pub(super) const LATER_PROMPT: &str = "[Later, the user wrote:]";

/// A prompt or a result with more notes than this gets one for all of them.
pub(super) const MOST_NOTES: usize = 10;
/// What the budget allows for [`summed_up`].
pub(super) const SUMMED_UP_LOAD: Load = Load::new(120, 400);
/// What the budget allows for [`cut`], for [`evicted_text`] and for the note in an empty message.
pub(super) const TEXT_NOTE_LOAD: Load = Load::new(60, 220);
/// What the budget allows for [`earlier_messages`] and [`LATER_PROMPT`], besides a summary.
pub(super) const EARLIER_MESSAGES_LOAD: Load = Load::new(120, 500);

pub(super) fn load(note: &str) -> Load {
    Load::PART + Load::of_text(note)
}

pub(in crate::runtime) fn missing(kind: Kind, cause: &str) -> String {
    format!("[{} is missing here: {cause}.]", kind.indefinite())
}

pub(super) fn moved(kind: Kind) -> String {
    format!("[{} follows these results.]", kind.indefinite())
}

pub(super) fn file_label(kind: Kind, id: IdPrefix, facts: &str) -> String {
    format!("[{} {id} ({facts}):]", kind.title())
}

/// What takes the place of a file's base64 in a text.
pub(super) fn lifted(kind: Kind) -> String {
    format!("[the {} that follows this text]", kind.noun())
}

pub(super) fn absent(
    kind: Kind,
    id: Option<AssetId>,
    summary: &str,
    absence: &Absence,
    scene: Scene<'_>,
) -> String {
    let reason = absence.reason();
    match (absence, id.map(|id| scene.shown_id(id))) {
        (Absence::Missing(_), _) => missing(kind, &reason),
        (Absence::ForCaller, _) => format!(
            "[{} here is for the user only, and is not shown to you.]",
            kind.indefinite()
        ),
        (Absence::Converted, Some(id)) => converted(kind, id, summary),
        (Absence::Read(..), _) => String::new(),
        (Absence::Evicted, Some(id)) => {
            format!("[{} {id} ({summary}) is out of view.]", kind.title())
        }
        (Absence::Rejected(_) | Absence::Postponed(_), Some(id)) => {
            let way_back = scene
                .recall
                .map(|recall| format!(" To try again, call `{recall}` with its id."));
            format!(
                "[{} {id} ({summary}) is not shown: {reason}.{}]",
                kind.title(),
                way_back.unwrap_or_default()
            )
        }
        // A tool may well read what the model cannot.
        (
            Absence::NoVision
            | Absence::Unsupported(_)
            | Absence::TooMuch(_)
            | Absence::Unreadable(_),
            Some(id),
        ) => {
            let last_resort = match kind {
                Kind::Pdf | Kind::Other => {
                    " Otherwise tell the user, and ask for a copy that you can read."
                }
                Kind::Image | Kind::Sound => "",
            };
            format!(
                "[{} {id} ({summary}) is not shown: {reason}. If you have a tool that takes files, it can take this by its id.{last_resort}]",
                kind.title()
            )
        }
        _ => format!(
            "[{} ({summary}) is not shown: {reason}.]",
            kind.indefinite()
        ),
    }
}

pub(super) fn converted(kind: Kind, id: IdPrefix, summary: &str) -> String {
    format!(
        "[{} {id} ({summary}) is not shown as it is. It was converted for you:]",
        kind.title()
    )
}

/// It follows the first note for a file that is out of view, so that the others can be short. It stands once in a
/// request and is within the margin of our estimate, so the budget does not count it.
pub(super) fn why_out_of_view(scene: Scene<'_>) -> String {
    let (files, pages) = (
        scene.budget.images_in_view,
        scene.settings.limits.max_document_pages(),
    );
    let way_back = scene.recall.map(|recall| {
        format!(
            " To see one again, call `{recall}` with its id. A call brings up to {pages} pages."
        )
    });
    format!(
        "[Older files are taken out of view to save room. The newest result stays whole, and after that up to {files} pictures or files.{}]",
        way_back.unwrap_or_default()
    )
}

pub(super) fn same_in_view(kind: Kind) -> String {
    format!("the same {} is already in view", kind.noun())
}

pub(super) fn repeated(kind: Kind, id: IdPrefix, first_call: Option<&str>) -> String {
    let title = kind.title();
    match first_call {
        Some(call) => {
            format!("[{title} {id} is identical to the one from call {call}, shown earlier.]")
        }
        None => {
            format!("[{title} {id} is identical to the one that the user attached, shown earlier.]")
        }
    }
}

/// `listing` is the id of all their own notes.
pub(super) fn summed_up(
    count: usize,
    noun: &str,
    first_reason: &str,
    listing: IdPrefix,
    recall: Option<&str>,
) -> String {
    let way_back = if let Some(recall) = recall {
        format!(" To list them with their ids, call `{recall}` with id {listing}.")
    } else {
        String::new()
    };
    format!(
        "[{count} {noun} are not shown here, the first because {}.{way_back}]",
        shortened(first_reason, 120)
    )
}

pub(super) fn origin(tool: &str, call_id: &str) -> String {
    format!("From the tool `{tool}`, call {call_id}:")
}

/// What goes before picture `index` of `count`. The file's `name` may be empty.
pub(super) fn label(
    name: &str,
    fitted: &Fitted,
    sent: &SentImage,
    index: usize,
    count: usize,
    scene: Scene<'_>,
) -> String {
    let (width, height) = fitted.original;
    let (shown_width, shown_height) = sent.size;
    let mut facts = Vec::new();
    if !name.is_empty() {
        facts.push(shown_name(name));
    }
    if count > 1 {
        let region = sent.region;
        facts.push(format!(
            "tile {} of {count}, overlapping its neighbours, of a {width}x{height} original; it covers x={}..{}, y={}..{}, shown at {shown_width}x{shown_height}",
            index + 1,
            region.x,
            region.x + region.width,
            region.y,
            region.y + region.height,
        ));
    } else if (width, height) != (shown_width, shown_height) {
        facts.push(format!(
            "the original is {width}x{height}, shown at {shown_width}x{shown_height}"
        ));
    } else {
        facts.push(format!("{width}x{height}"));
    }
    if index == 0 {
        facts.extend(fitted.remarks.iter().cloned());
    }
    let id = scene.shown_id(sent.original_id);
    // What `recall` has cut out has an id of its own, in which those pixels would be the wrong ones.
    let source = sent.zoom.map(|(source, _)| {
        format!(
            " That is for the id {}, which this picture is from.",
            scene.shown_id(source.id)
        )
    });
    let rule = way_to_original(sent).map(|way| {
        format!(
            " Tools take the original's pixels unless they say otherwise, so {way}.{}",
            source.unwrap_or_default()
        )
    });
    let is_shrunk = index == 0 && sent.size.0 < sent.region.width;
    let zoom = scene.recall.filter(|_| is_shrunk).map(|recall| {
        format!(" To enlarge a part, call `{recall}` with a `region` in those pixels.")
    });
    format!(
        "[Image {id}: {}.{}{}]",
        facts.join("; "),
        rule.unwrap_or_default(),
        zoom.unwrap_or_default()
    )
}

/// How to get from a point in `sent` to the same one in the original; `None` if they are the same.
fn way_to_original(sent: &SentImage) -> Option<String> {
    let (x, y) = sent.to_original(0.0, 0.0);
    let (width, height) = sent.size;
    // The longer side has lost less to rounding.
    let (far_x, far_y) = sent.to_original(width.into(), height.into());
    let factor = (far_x - x).max(far_y - y) / f64::from(width.max(height));
    let factor = (factor * 1000.0).round() / 1000.0;
    let steps = [
        (factor != 1.0).then(|| format!("multiply by {factor}")),
        ((x, y) != (0.0, 0.0)).then(|| format!("add x={x:.0}, y={y:.0}")),
    ];
    let steps: Vec<String> = steps.into_iter().flatten().collect();
    (!steps.is_empty()).then(|| steps.join(", then "))
}

pub(super) fn cut(id: IdPrefix, gap: &Range<usize>, total: usize, recall: Option<&str>) -> String {
    let way_back = if let Some(recall) = recall {
        format!(" To read them, call `{recall}` with id {id} and an offset or a search.")
    } else {
        String::new()
    };
    format!(
        "\n[Bytes {} to {} of {total} are left out here.{way_back}]\n",
        gap.start, gap.end
    )
}

pub(super) fn evicted_text(id: IdPrefix, total: usize, scene: Scene<'_>) -> String {
    let mut note = format!(
        "[This result's text ({}) was removed to save room.",
        Size(total)
    );
    if let Some(recall) = scene.recall {
        note += &format!(" Call `{recall}` with id {id}");
        if scene.transcript.keeper() == Keeper::Host {
            note += &format!(
                ", or search all removed text with id {}",
                EarlierMessages::id().short()
            );
        }
        note += ".";
    }
    note + "]"
}

/// For the `count` messages before the one at `start` that have left the view.
pub(super) fn earlier_messages(
    count: usize,
    start: usize,
    summary: Option<&Summary>,
    recall: Option<&str>,
) -> String {
    let mut note = format!(
        "[{count} earlier messages of this conversation, with their tool calls and results, were removed to save room."
    );
    if let Some(recall) = recall {
        note += &format!(
            " To read or search them, and all other removed text, call `{recall}` with id {}.",
            EarlierMessages::id().short()
        );
    }
    match summary {
        Some(summary) if summary.covers >= start => {
            format!("{note} A summary of them follows.]\n{}", summary.text)
        }
        Some(summary) => format!(
            "{note} A summary of the older ones follows.]\n{}",
            summary.text
        ),
        None => note + "]",
    }
}
