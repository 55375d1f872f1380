//! Works out from small requests which images and sounds a refusal is about.
//!
//! The suspects are tested in groups of 1, 1, 2, 4 and so on, and a group that is refused is halved. Few
//! of these tests are refused, whether the cause is one bad file or a cap on their number.

use super::sent::SentFile;
use super::tried::{Sample, Tried};
use crate::error::Complaint;

/// What the tests so far say.
#[derive(Default)]
pub(super) struct Findings<'a> {
    /// Each of these was refused alone.
    pub culprits: Vec<&'a SentFile>,
    /// The most pictures in a test that was taken.
    pub most_pictures: usize,
    pub has_taken_sound: bool,
    /// Whether a group was refused although both its halves were taken.
    pub is_about_their_number: bool,
    pub next_test: Option<Sample>,
}

/// The new images and sounds, or all if the refusal names their kind and none is new.
/// Endpoints refuse specks, so the smallest images come first.
pub(super) fn suspects(tried: &Tried) -> Vec<&SentFile> {
    let complaint = tried.base.complaint;
    let may_be_a_sound = match complaint {
        Complaint::TooManyTokens { .. } | Complaint::TooManyBytes { .. } => return Vec::new(),
        Complaint::TooManyImages { .. } | Complaint::ImageTooLarge { .. } => false,
        // A server that knows only text and images says so in words about images.
        Complaint::NoVision | Complaint::BadImage | Complaint::BadFile | Complaint::Unexplained => {
            true
        }
    };
    let files = tried.base.sent.files.iter();
    let mut suspects: Vec<&SentFile> = files
        .filter(|file| !file.is_pdf() && (may_be_a_sound || !file.is_recording()))
        .collect();
    if complaint == Complaint::Unexplained || suspects.iter().any(|file| file.is_new) {
        suspects.retain(|file| file.is_new);
    }
    suspects.sort_by_key(|file| {
        (
            file.is_recording() != (complaint == Complaint::BadFile),
            file.pixels(),
        )
    });
    suspects
}

pub(super) fn findings<'a>(suspects: &[&'a SentFile], tried: &Tried) -> Findings<'a> {
    let mut findings = Findings::default();
    let mut start = 0;
    while start < suspects.len() && findings.next_test.is_none() && !findings.is_about_their_number
    {
        let end = (start * 2).clamp(1, suspects.len());
        findings.read(&suspects[start..end], tried);
        start = end;
    }
    findings
}

impl<'a> Findings<'a> {
    /// Follows the tests of `group` as far as they have been made, and says whether it was taken.
    fn read(&mut self, group: &[&'a SentFile], tried: &Tried) -> bool {
        if self.next_test.is_some() || self.is_about_their_number {
            return false;
        }
        let sample = Sample::Files(group.iter().map(|file| file.id).collect());
        match (tried.has_taken(&sample), group) {
            (None, _) => self.next_test = Some(sample),
            (Some(true), _) => {
                let pictures = group.iter().map(|file| file.pictures().len()).sum();
                self.most_pictures = self.most_pictures.max(pictures);
                self.has_taken_sound |= group.iter().any(|file| file.is_sound());
                return true;
            }
            (Some(false), [only]) => self.culprits.push(only),
            (Some(false), _) => {
                let (first, second) = group.split_at(group.len() / 2);
                let halves = [self.read(first, tried), self.read(second, tried)];
                self.is_about_their_number |= halves == [true, true];
            }
        }
        false
    }
}
