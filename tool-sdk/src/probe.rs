//! Finds out whether a tool's images really reach a model.

use std::fmt;
use std::hash::{BuildHasher, RandomState};

use serde_json::json;

use crate::content::{Image, ToolResponse};
use crate::error::{Error, ErrorKind};
use crate::model::{Model, ModelRequest, Placement};
use crate::run::RunContext;
use crate::runtime::{Destination, Recipient, Runtime, ToolRuntime};
use crate::schema::ToolDefinition;
use crate::text::excerpt;
use crate::transcript::{Message, Prompt, Reply, ToolCall, ToolResult, Transcript};

const COLOURS: [(&str, [u8; 3]); 6] = [
    ("red", [255, 0, 0]),
    ("green", [0, 160, 0]),
    ("blue", [0, 0, 255]),
    ("yellow", [255, 255, 0]),
    ("purple", [128, 0, 160]),
    ("orange", [255, 140, 0]),
];
const SIDE: u32 = 256;
/// More than the few tokens of a placeholder that a server might put in an image's place.
const MIN_IMAGE_TOKENS: u64 = 10;

/// What [`probe`] found. `Display` gives the evidence and the advice.
#[derive(Clone, Debug)]
pub struct Probe {
    /// The configured placement first.
    trials: Vec<Trial>,
}

/// Whether images arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sight {
    /// The model named every colour.
    Seen,
    /// The prompt's token count shows that they arrived, but the model named a colour wrongly.
    Misread,
    /// The endpoint answered as if there were no image.
    Dropped,
    /// The endpoint refused the request.
    Refused,
}

#[derive(Clone, Debug)]
struct Trial {
    placement: Placement,
    sight: Sight,
    evidence: Vec<String>,
}

/// Sends pictures of random colours through a real tool result, and asks the model what it sees.
///
/// The same request without the picture is the control. If the configured placement fails, the
/// other one is tried. It takes three to ten small requests, and fails only if the control does.
pub async fn probe(model: &(impl Model + ?Sized)) -> Result<Probe, Error> {
    let configured = model.capabilities().placement();
    let mut trials = vec![Trial::run(model, configured).await?];
    if !trials[0].has_arrived() {
        let other = if configured == Placement::AfterResults {
            Placement::InResult
        } else {
            Placement::AfterResults
        };
        trials.push(Trial::run(model, other).await?);
    }
    Ok(Probe { trials })
}

impl Probe {
    /// What happened with the placement that the model is configured with.
    pub fn sight(&self) -> Sight {
        self.trials[0].sight
    }

    /// A placement with which images arrive, if any does.
    pub fn working_placement(&self) -> Option<Placement> {
        self.trials
            .iter()
            .find(|trial| trial.has_arrived())
            .map(|trial| trial.placement)
    }
}

impl Trial {
    fn has_arrived(&self) -> bool {
        matches!(self.sight, Sight::Seen | Sight::Misread)
    }

    async fn run(model: &(impl Model + ?Sized), placement: Placement) -> Result<Self, Error> {
        let mut colours = COLOURS;
        let random = RandomState::new();
        colours.sort_by_key(|(name, _)| random.hash_one(name));
        let describe = |label: &str, reply: &Reply| {
            format!(
                "{label}: {:?}, {} prompt tokens",
                excerpt(reply.text().trim(), 80),
                reply.usage().input_tokens()
            )
        };

        let control = model
            .complete(&request(model, placement, colours[0].1, false).await?)
            .await?;
        let baseline = control.usage().input_tokens();
        let mut trial = Self {
            placement,
            sight: Sight::Seen,
            evidence: vec![describe("no image", &control)],
        };
        // Without token counts, only more pictures can rule out a lucky guess.
        for (name, rgb) in colours.into_iter().take(if baseline > 0 { 2 } else { 4 }) {
            let reply = match model
                .complete(&request(model, placement, rgb, true).await?)
                .await
            {
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::ImageRejected | ErrorKind::InvalidRequest
                    ) =>
                {
                    trial.evidence.push(format!("{name}: {error}"));
                    return Ok(Self {
                        sight: Sight::Refused,
                        ..trial
                    });
                }
                other => other?,
            };
            trial.evidence.push(describe(name, &reply));
            let answer = reply.text().to_lowercase();
            let is_named = |colour: &str| {
                answer
                    .split(|c: char| !c.is_alphabetic())
                    .any(|word| word == colour)
            };
            let is_right = COLOURS
                .iter()
                .all(|(colour, _)| is_named(colour) == (*colour == name));
            let has_grown = reply.usage().input_tokens() >= baseline + MIN_IMAGE_TOKENS;
            match (is_right, has_grown) {
                (true, _) => {}
                (false, true) => trial.sight = Sight::Misread,
                (false, false) => {
                    return Ok(Self {
                        sight: Sight::Dropped,
                        ..trial
                    });
                }
            }
        }
        Ok(trial)
    }
}

async fn request(
    model: &(impl Model + ?Sized),
    placement: Placement,
    rgb: [u8; 3],
    has_image: bool,
) -> Result<ModelRequest, Error> {
    let picture = Image::from_rgb(SIDE, SIDE, &rgb.repeat((SIDE * SIDE) as usize))?;
    let call = ToolCall::new("call_1", "snap", "{}");
    let history: [Message; 4] = [
        Prompt::from("Take a picture.").into(),
        Reply::default().with_call(call.clone()).into(),
        vec![ToolResult::new(
            &call,
            Ok(ToolResponse::builder().text("Done.").image(picture).build()),
        )]
        .into(),
        Prompt::from("What color is the image?").into(),
    ];
    let capabilities = model
        .capabilities()
        .with_vision(true)
        .with_placement(placement);
    let mut view = Runtime::builder()
        .build()?
        .forward(
            &Transcript::from_iter(history),
            Destination::Model(&Recipient::new(model.name(), capabilities)),
            &RunContext::default(),
        )
        .await?;
    // The control keeps every word, so that the token counts differ by the picture alone.
    for message in view.messages_mut().iter_mut().filter(|_| !has_image) {
        match message {
            Message::User(prompt) => {
                *prompt = prompt
                    .parts()
                    .iter()
                    .filter(|part| part.text().is_some())
                    .cloned()
                    .collect()
            }
            Message::Results(results) => results.iter_mut().for_each(|result| {
                result
                    .response_mut()
                    .parts_mut()
                    .retain(|part| part.text().is_some())
            }),
            Message::Assistant(_) => {}
        }
    }
    // A forced choice of tool would replace the answer with a call.
    Ok(ModelRequest::new(view.messages())
        .answering_calls(true)
        .with_tools(vec![ToolDefinition::new(
            "snap",
            "Takes a picture.",
            json!({"type": "object"}),
        )]))
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Trial {
            placement,
            sight,
            evidence,
        } in &self.trials
        {
            let verdict = match sight {
                Sight::Seen => "the model saw the images",
                Sight::Misread => "the images arrived, but the model misread them",
                Sight::Dropped => "the images were dropped",
                Sight::Refused => "the images were refused",
            };
            writeln!(f, "{placement:?}: {verdict}")?;
            evidence
                .iter()
                .try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        match self.working_placement() {
            Some(placement) if placement == self.trials[0].placement => {
                write!(f, "The configured placement delivers images.")
            }
            Some(placement) => write!(
                f,
                "Configure this endpoint with `with_placement(Placement::{placement:?})`."
            ),
            None => write!(
                f,
                "No placement delivers images. Configure `with_vision(false)`, so that the model is told what it misses."
            ),
        }
    }
}
