//! What a refusal says was wrong with the request. Few servers have a code for it, so most of this is wording.

use super::figures::{Figures, Unit};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Complaint {
    TooManyTokens {
        limit: Option<usize>,
        used: Option<usize>,
    },
    TooManyBytes {
        limit: Option<usize>,
    },
    TooManyImages {
        limit: Option<usize>,
    },
    ImageTooLarge {
        max_bytes: Option<usize>,
        max_side: Option<usize>,
    },
    NoVision,
    BadImage,
    /// It will not take a PDF or a sound, or any of them.
    BadFile,
    Unexplained,
}

/// Each of these means an overflow, whatever else the message says.
const OVERFLOW: &[&str] = &[
    "context length",
    "context window",
    "context size",
    "context limit",
    "maximum number of tokens",
    "maximum prompt length",
    "maximum model length",
    "reduce the length",
    "too many tokens",
    "too many input tokens",
    "input token count",
];
const INPUT: &[&str] = &[
    "prompt",
    "input",
    "conversation",
    "context",
    "message",
    "request",
    "sequence",
];
const OUTPUT: &[&str] = &["output tokens", "completion tokens"];
const EXCESS: &[&str] = &[
    "too long",
    "too large",
    "too big",
    "too many",
    "exceed",
    "longer than",
    "larger than",
    "more than",
    "at most",
    "up to",
    "maximum",
    "limit",
    "must be <",
];
const BODY: &[&str] = &["request", "payload", "entity", "body"];
const BODY_EXCESS: &[&str] = &["too large", "too big", "size exceed", "size limit"];
/// A message with one of these is about a tool, though it may name a parameter `image` or `input`.
const TOOLING: &[&str] = &[
    "schema",
    "properties",
    "parameters",
    "function",
    "tool call",
    "tool use",
    "tools",
];
const IMAGE_WORDS: &[&str] = &[
    "image",
    "images",
    "image(s",
    "inlinedata",
    "multimodal",
    "multi-modal",
    "vision",
];
const IMAGE_SIZE: &[&str] = &[
    "too large",
    "too big",
    "larger than",
    "size",
    "dimension",
    "pixel",
    "resolution",
];
const IMAGE_COUNT: &[&str] = &[
    "only one",
    "single image",
    "multiple images",
    "number of images",
    "image count",
    "than one",
    "most one",
];
const UNSUPPORTED: &[&str] = &[
    "not support",
    "n't support",
    "only supported by",
    "no endpoint",
    "not a multimodal",
    "not a vision",
    "text-only",
    "text only",
    "unknown variant",
    "not enabled",
    "not accept",
    "not capable",
];
/// With one of these, what is unsupported is one file or one place, and not all images.
const PARTICULARS: &[&str] = &[
    "format",
    "mime",
    "media type",
    "image type",
    "webp",
    "gif",
    "animated",
    "role",
    "size",
    "dimension",
    "resolution",
];
const SHORTFALL: &[&str] = &["too small", "must be larger", "at least", "minimum"];
const DAMAGE: &[&str] = &[
    "decode",
    " load",
    "process",
    "invalid image",
    "corrupt",
    "truncated",
    "identify",
];
const STRAIN: &[&str] = &[
    "overload",
    "under load",
    "high load",
    "heavy load",
    "loading",
    "busy",
    "capacity",
];
/// No window is smaller, while statuses and the indexes of messages are.
const SMALLEST_WINDOW: usize = 512;

impl Complaint {
    pub(crate) fn read(status: Option<u16>, codes: &str, message: &str) -> Self {
        let words = Words::of(codes, message);
        if words.tell_of_overflow() {
            return Self::of_tokens(message);
        }
        // How Groq's models without vision refuse a list of parts.
        if words.have(&["content must be a string"]) {
            return Self::NoVision;
        }
        let figures = Figures::of(message);
        if words.name_images() && !words.have(TOOLING) {
            if let Some(complaint) = words.image_limit(&figures) {
                return complaint;
            }
            // A server's own fault may mention an image in passing, and has to be retried as it is.
            let is_server_fault = status.is_some_and(|status| status >= 500);
            if status != Some(413)
                && (!is_server_fault || (words.have(DAMAGE) && !words.have(STRAIN)))
            {
                return Self::BadImage;
            }
        }
        if status == Some(413) || (words.have(BODY) && words.have(BODY_EXCESS)) {
            return Self::TooManyBytes {
                limit: figures.limit(&[Unit::Bytes, Unit::Unnamed], 1000),
            };
        }
        Self::Unexplained
    }

    /// The same for a request that has PDFs or sounds, which a refusal may then be about.
    pub(crate) fn with_files(self, message: &str) -> Self {
        const FILE_WORDS: &[&str] = &[
            "pdf",
            "document",
            "documents",
            "file",
            "files",
            "audio",
            "pages",
        ];
        let message = without_quoted_json(message).to_lowercase();
        let names_files = message
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| FILE_WORDS.contains(&word));
        match self {
            Self::TooManyTokens { .. } | Self::TooManyBytes { .. } => self,
            _ if names_files => Self::BadFile,
            _ => self,
        }
    }

    pub(super) fn of_tokens(message: &str) -> Self {
        let figures = Figures::of(message);
        let limit = figures.limit(&[Unit::Unnamed], SMALLEST_WINDOW);
        let used = limit.and_then(|limit| figures.largest().filter(|largest| *largest > limit));
        Self::TooManyTokens { limit, used }
    }
}

/// The codes and the message in lower case, with a space for each underscore.
struct Words {
    text: String,
    has_image_word: bool,
    /// Whether it speaks of the parameter `max_tokens`, and not of the most tokens that a request may have.
    names_reply_limit: bool,
}

impl Words {
    fn of(codes: &str, message: &str) -> Self {
        let message = without_quoted_json(message).to_lowercase();
        // These codes come with every kind of refusal.
        let codes = codes
            .to_lowercase()
            .replace("invalid_request_error", "")
            .replace("bad_request", "")
            .replace('_', " ");
        let has_image_word = codes.split([' ', ',']).any(|word| word == "image")
            || message.split_whitespace().any(is_image_word);
        Self {
            text: format!("{codes} {}", message.replace('_', " ")),
            has_image_word,
            names_reply_limit: message.contains("max_tokens") || message.starts_with("max tokens"),
        }
    }

    fn have(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.text.contains(phrase))
    }

    fn name_images(&self) -> bool {
        self.has_image_word
    }

    fn tell_of_overflow(&self) -> bool {
        if self.have(OVERFLOW) {
            return true;
        }
        if self.have(TOOLING) || self.name_images() {
            return false;
        }
        if self.have(INPUT) && self.have(&["too long", "longer than"]) {
            return true;
        }
        let is_about_the_reply = (self.names_reply_limit || self.have(OUTPUT))
            && !self.have(&["prompt", "input", "context"]);
        self.have(&["token"]) && self.have(EXCESS) && !is_about_the_reply
    }

    fn image_limit(&self, figures: &Figures) -> Option<Complaint> {
        if self.have(SHORTFALL) {
            return Some(Complaint::BadImage);
        }
        let is_about_one_image = !self.have(IMAGE_COUNT)
            && !self.have(&["images", "image(s", "too many"])
            && figures.largest().is_none();
        let is_about_size = self.have(IMAGE_SIZE) || figures.have_units() || is_about_one_image;
        if is_about_size && self.have(EXCESS) {
            return Some(Complaint::ImageTooLarge {
                max_bytes: figures.limit(&[Unit::Bytes], 1000),
                max_side: figures.limit(&[Unit::Pixels], 16),
            });
        }
        if self.have(IMAGE_COUNT) || self.have(EXCESS) {
            let is_one = self.have(&[
                "only one",
                "single image",
                "multiple images",
                "than one",
                "most one",
            ]);
            return Some(
                match figures.limit(&[Unit::Unnamed], 0).or(is_one.then_some(1)) {
                    Some(0) => Complaint::NoVision,
                    limit => Complaint::TooManyImages { limit },
                },
            );
        }
        (self.have(UNSUPPORTED) && !self.have(PARTICULARS)).then_some(Complaint::NoVision)
    }
}

/// Whole words only, so that neither the tool `read_image`, the file `image.png` nor the model `llama-vision` counts.
fn is_image_word(word: &str) -> bool {
    const FIELDS: &[&str] = &[
        "image",
        "image_url",
        "input_image",
        "inline_data",
        "inlinedata",
    ];
    let word = word.trim_matches(|c: char| !c.is_alphanumeric());
    let is_path = ["messages", "contents", "input"]
        .iter()
        .any(|root| word.starts_with(root));
    IMAGE_WORDS.contains(&word)
        || FIELDS.contains(&word)
        || (is_path && word.split('.').any(|field| FIELDS.contains(&field)))
}

/// A server may quote the call that it could not parse. Where JSON is all there is, it stays.
fn without_quoted_json(message: &str) -> String {
    match (message.find('{'), message.rfind('}')) {
        // An error that a gateway passes on is quoted too, and is what counts.
        (Some(start), Some(end))
            if 0 < start && start < end && !message[start..end].contains("message") =>
        {
            format!("{} {}", &message[..start], &message[end + 1..])
        }
        _ => message.to_owned(),
    }
}
