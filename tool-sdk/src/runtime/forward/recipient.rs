//! The model that a view is for.

use crate::content::{AssetId, RunId};
use crate::model::{Capabilities, Model};
use crate::transcript::{Learned, Load, Measure, Restriction};

/// The model that a view is for, and what else its request will hold.
///
/// ```
/// use tool_sdk::Capabilities;
/// use tool_sdk::runtime::Recipient;
///
/// let model = Recipient::new("local/small", Capabilities::default()).with_instructions("Be brief.");
/// assert!(model.capabilities().vision());
/// ```
#[derive(Clone, Debug)]
pub struct Recipient {
    name: String,
    capabilities: Capabilities,
    pub(crate) instructions: Load,
    /// The instructions and the tools, from a loop that knows both.
    pub(crate) preamble: Option<Load>,
    /// What this request is held to, in the place of what the transcript has learned.
    pub(crate) trial: Option<Learned>,
    pub(crate) run: Option<RunId>,
    /// Whether the view is for no request, and is to have every message and no file.
    pub(crate) is_outline: bool,
    /// Set if the view is one result for the model of an MCP client.
    pub(crate) served: Option<ServedRoom>,
}

/// How the message with a served result is divided. Its whole size is the model's `max_request_bytes`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ServedRoom {
    pub text_bytes: usize,
    /// For all of the result's images, as base64.
    pub picture_bytes: usize,
    /// For each sound, as base64.
    pub sound_bytes: usize,
    /// The name that the client knows `recall` by, if it is served.
    pub recall: Option<&'static str>,
}

impl Recipient {
    /// The model with this [name](Model::name). Its view also keeps to what the transcript has learned of it.
    pub fn new(name: impl Into<String>, capabilities: Capabilities) -> Self {
        Self {
            name: name.into(),
            capabilities,
            instructions: Load::default(),
            preamble: None,
            trial: None,
            run: None,
            is_outline: false,
            served: None,
        }
    }

    /// Has the budget count the system prompt.
    #[must_use]
    pub fn with_instructions(self, instructions: &str) -> Self {
        Self {
            instructions: Load::of_text(instructions),
            ..self
        }
    }

    /// Changes what the model is taken to accept, as a wrapping runtime may before it passes this on.
    #[must_use]
    pub fn map_capabilities(self, change: impl FnOnce(Capabilities) -> Capabilities) -> Self {
        Self {
            capabilities: change(self.capabilities),
            ..self
        }
    }

    /// The model's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the model takes. After a refusal, a [`ModelTurn`](crate::ModelTurn) asks for a view with lower limits here.
    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// Whether a [`ModelTurn`](crate::ModelTurn) wants the image or sound with this `id` left out, as the endpoint has refused it.
    pub fn refuses(&self, id: AssetId) -> bool {
        self.trial
            .iter()
            .flat_map(Learned::blamed)
            .any(|blame| blame.id == id)
    }

    /// For one request of a turn.
    pub(crate) fn on_trial(
        model: &dyn Model,
        learned: Learned,
        preamble: Load,
        run: RunId,
    ) -> Self {
        let capabilities = narrowed(model.capabilities(), &learned);
        Self {
            preamble: Some(preamble),
            trial: Some(learned),
            run: Some(run),
            ..Self::new(model.name(), capabilities)
        }
    }

    pub(crate) fn outline(name: &str) -> Self {
        let boundless = Capabilities::default().with_max_request_bytes(usize::MAX);
        Self {
            trial: Some(Learned::default()),
            is_outline: true,
            ..Self::new(name, boundless)
        }
    }
}

/// What is `known` of a model, held to what its endpoint has shown.
pub(crate) fn narrowed(known: Capabilities, learned: &Learned) -> Capabilities {
    learned.rules().fold(known, |known, rule| match *rule {
        Restriction::NoImages => known.with_vision(false),
        Restriction::NoDocuments => known.with_documents(false),
        Restriction::NoSounds => known.with_audio(false),
        Restriction::Limit(Measure::Images, most) if most < known.max_images() => {
            known.with_max_images(most)
        }
        Restriction::Limit(Measure::ImageSide, most) if most < known.max_image_side() as usize => {
            known.with_max_image_side(most as u32)
        }
        Restriction::Limit(Measure::ImageBytes, most) if most < known.max_image_bytes() => {
            known.with_max_image_bytes(most)
        }
        Restriction::Limit(Measure::RequestBytes, most) if most < known.max_request_bytes() => {
            known.with_max_request_bytes(most)
        }
        Restriction::Limit(Measure::Tokens, most)
            if known.context_tokens().is_none_or(|window| most < window) =>
        {
            known.with_context_tokens(Some(most))
        }
        Restriction::Limit(..) | Restriction::AsPages(_) | Restriction::Without(_) => known,
    })
}
