//! What one model's endpoint has shown of its limits in one conversation.

use std::mem::discriminant;

use super::Load;
use crate::content::{AssetId, RunId};
use crate::text::Size;

/// A guess is first tried again after this many turns, and each later wait is as many times longer.
pub(crate) const FIRST_WAIT: u64 = 4;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Learned {
    pub lessons: Vec<Lesson>,
    /// How many requests of the conversation it has taken.
    pub turns: u64,
    /// The most that it has taken, in each unit. A limit cannot be below this.
    pub most_taken: Load,
    pub has_taken: Kinds,
    /// How many tokens the endpoint counts where we estimate 100.
    pub token_percent: usize,
    /// How often a size had to be guessed with nothing to go by.
    pub steps_down: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Kinds {
    pub images: bool,
    pub documents: bool,
    pub sounds: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lesson {
    pub rule: Restriction,
    /// `None` if the endpoint has stated the limit.
    pub guess: Option<Guess>,
}

/// What requests are held to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Restriction {
    Limit(Measure, usize),
    NoImages,
    /// PDFs go as their pages.
    NoDocuments,
    NoSounds,
    /// This PDF goes as its pages.
    AsPages(Blame),
    /// This image or sound is left out, or the pictures of this PDF's pages.
    Without(Blame),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Measure {
    Images,
    ImageSide,
    ImageBytes,
    RequestBytes,
    Tokens,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Blame {
    pub id: AssetId,
    /// Whether it is a sound or a video.
    pub is_recording: bool,
    /// What the endpoint said.
    pub words: String,
    /// How many messages the conversation had. A later `recall` of the file gives it another try.
    pub length: usize,
}

/// A restriction that made a refusal go away. It may be false, so it is tried again until a request that passes it is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Guess {
    /// How much the refused request had of what is restricted.
    pub refused: usize,
    /// The count of turns at which it is next tried.
    pub due: u64,
    pub wait: u64,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    /// It holds in this run until it is due. Any other run tries it at once.
    HeldIn(RunId),
    /// It comes from a transcript of version 2, and holds for one more request.
    Inherited,
    /// It is being tried: requests ignore it, until one that passes it is refused.
    Lifted,
}

impl Default for Learned {
    fn default() -> Self {
        Self {
            lessons: Vec::new(),
            turns: 0,
            most_taken: Load::default(),
            has_taken: Kinds::default(),
            token_percent: 100,
            steps_down: 0,
        }
    }
}

impl Restriction {
    /// Whether both restrict the same thing.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Limit(ours, _), Self::Limit(theirs, _)) => ours == theirs,
            (Self::AsPages(ours), Self::AsPages(theirs))
            | (Self::Without(ours), Self::Without(theirs)) => ours.id == theirs.id,
            _ => discriminant(self) == discriminant(other),
        }
    }
}

impl Lesson {
    pub(crate) fn is_lifted(&self) -> bool {
        self.guess
            .is_some_and(|guess| guess.standing == Standing::Lifted)
    }
}

impl Learned {
    /// The restrictions that hold now.
    pub(crate) fn rules(&self) -> impl Iterator<Item = &Restriction> {
        self.lessons
            .iter()
            .filter(|lesson| !lesson.is_lifted())
            .map(|lesson| &lesson.rule)
    }

    pub(crate) fn has(&self, rule: &Restriction) -> bool {
        self.rules().any(|held| held == rule)
    }

    pub(crate) fn limit(&self, measure: Measure) -> Option<usize> {
        let limits = self.rules().filter_map(|rule| match rule {
            Restriction::Limit(own, most) if *own == measure => Some(*most),
            _ => None,
        });
        limits.min()
    }

    /// The images and sounds that are left out.
    pub(crate) fn blamed(&self) -> impl Iterator<Item = &Blame> {
        self.rules().filter_map(|rule| match rule {
            Restriction::Without(blame) => Some(blame),
            _ => None,
        })
    }

    /// What the endpoint said when it would not take this PDF as a file.
    pub(crate) fn refusal_of(&self, file: AssetId) -> Option<&str> {
        self.rules().find_map(|rule| match rule {
            Restriction::AsPages(blame) if blame.id == file => Some(blame.words.as_str()),
            _ => None,
        })
    }

    /// A new lesson replaces the guesses about the same thing, and a stated one replaces all.
    pub(crate) fn add(&mut self, new: Lesson) {
        self.lessons.retain(|old| {
            !old.rule.is_like(&new.rule) || (old.guess.is_none() && new.guess.is_some())
        });
        self.lessons.push(new);
    }

    /// The limits in words, such as "at most 4 images"; `None` if there are none.
    pub(crate) fn describe(&self) -> Option<String> {
        let words = |rule: &Restriction| match *rule {
            Restriction::NoImages => Some("no images".to_owned()),
            Restriction::NoDocuments => Some("no PDF files".to_owned()),
            Restriction::NoSounds => Some("no sound".to_owned()),
            Restriction::Limit(measure, most) if self.limit(measure) == Some(most) => {
                Some(match measure {
                    Measure::Images if most == 1 => "at most 1 image".to_owned(),
                    Measure::Images => format!("at most {most} images"),
                    Measure::ImageSide => format!("at most {most} pixels a side"),
                    Measure::ImageBytes => format!("at most {} an image", Size(most)),
                    Measure::RequestBytes => format!("at most {}", Size(most)),
                    Measure::Tokens => format!("at most {most} tokens"),
                })
            }
            Restriction::Limit(..) | Restriction::AsPages(_) | Restriction::Without(_) => None,
        };
        let limits: Vec<String> = self.rules().filter_map(words).collect();
        (!limits.is_empty()).then(|| limits.join(", "))
    }
}
