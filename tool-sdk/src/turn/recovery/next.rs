//! Chooses the next step after a refusal, from what has been tried and nothing else.
//!
//! The remedies stand in the order of what they give up. For a refusal with no cause, old content goes
//! before a new file is blamed, since a hidden limit would otherwise cost the model every new image.

use super::guesses::{guess, restored};
use super::limits::Lowering;
use super::search::{self, Findings};
use super::sent::SentFile;
use super::tried::{Refusal, Remedy, Sample, Step, Tried};
use crate::content::AssetId;
use crate::error::Complaint;
use crate::transcript::{Blame, Learned, Lesson, Load, Measure, Restriction};

const MOST_REQUESTS: usize = 12;
const MOST_TESTS: usize = 12;
/// A step that gives a request that was refused already costs nothing, but there has to be an end.
const MOST_STEPS: usize = 48;
/// No endpoint's limit is likely to be below this, so a smaller conversation is not the cause.
const TOO_SMALL_TO_MATTER: Load = Load::new(2_000, 32_000);
/// Nor is an image refused for its size that has fewer pixels and fewer bytes than these.
const SMALL_IMAGE: (u64, usize) = (500_000, 24_000);

pub(super) fn next(tried: &Tried) -> Step {
    if tried.requests >= MOST_REQUESTS || tried.steps >= MOST_STEPS {
        return Step::GiveUp;
    }
    let case = Case::of(tried);
    let remedies = [
        Case::restore_guesses,
        Case::repeat,
        Case::send_as_pages,
        Case::heed,
        Case::check_vision,
        Case::leave_out_small_culprits,
        Case::test_the_smallest,
        Case::drop_old_images,
        Case::shrink,
        Case::leave_out_culprits,
        Case::search_on,
        Case::send_fewer_at_once,
        Case::shrink_below_what_was_taken,
        Case::send_as_pages_without_culprits,
        Case::shrink_at_any_cost,
        Case::leave_out_suspects,
        Case::repeat_once_more,
        Case::repeat_a_remedy,
    ];
    remedies
        .iter()
        .find_map(|remedy| remedy(&case))
        .unwrap_or(Step::GiveUp)
}

struct Case<'a> {
    tried: &'a Tried,
    base: &'a Refusal,
    suspects: Vec<&'a SentFile>,
    findings: Findings<'a>,
}

impl<'a> Case<'a> {
    fn of(tried: &'a Tried) -> Self {
        let suspects = search::suspects(tried);
        let findings = search::findings(&suspects, tried);
        let mut case = Self {
            tried,
            base: &tried.base,
            suspects,
            findings,
        };
        // With one suspect and nothing else to doubt, the conversation itself is the test.
        if case.suspects.len() == 1 && case.findings.next_test.is_some() && !case.may_be_too_much()
        {
            case.findings = Findings {
                culprits: case.suspects.clone(),
                ..Findings::default()
            };
        }
        case
    }

    fn restore_guesses(&self) -> Option<Step> {
        let terms = restored(&self.base.terms, &self.base.sent, self.tried.occasion.run)?;
        Some(Step::Send {
            remedy: Remedy::Restore,
            terms,
            keeping: Vec::new(),
        })
    }

    /// It is not needed where a size has been guessed before, and this request is the largest yet.
    fn repeat(&self) -> Option<Step> {
        let Refusal { terms, sent, .. } = self.base;
        let is_guessed_size = |lesson: &Lesson| {
            lesson.guess.is_some() && matches!(lesson.rule, Restriction::Limit(..))
        };
        let is_expected =
            terms.lessons.iter().any(is_guessed_size) && !sent.load.fits(terms.most_taken);
        (self.base.may_pass() && self.tried.repeats() == 0 && !is_expected)
            .then(|| self.unchanged())
    }

    /// A fault may outlast all that was tried.
    fn repeat_once_more(&self) -> Option<Step> {
        (self.base.may_pass() && self.tried.repeats_of_base() < 2).then(|| self.unchanged())
    }

    /// The last resort, since a passing fault may have hit the one remedy that works.
    fn repeat_a_remedy(&self) -> Option<Step> {
        Some(Step::Send {
            remedy: Remedy::SecondTry,
            terms: self.tried.doubtfully_refused()?.clone(),
            keeping: Vec::new(),
        })
    }

    fn send_as_pages(&self) -> Option<Step> {
        self.tried.send(
            Remedy::Pages,
            self.with_pages(self.base.terms.clone()),
            Vec::new(),
        )
    }

    /// Keeps to the limit that the endpoint complains of, for as long as it does.
    fn heed(&self) -> Option<Step> {
        let mut lowering = Lowering::new(self.tried.latest(Remedy::Heed)?, self.tried.occasion);
        lowering.heed();
        self.tried.send(Remedy::Heed, lowering.terms, Vec::new())
    }

    /// A plain picture tells a bad image from a model that takes none.
    fn check_vision(&self) -> Option<Step> {
        let is_known = self.tried.has_taken(&Sample::PlainPicture).is_some();
        (self.doubts_vision() && !is_known).then(|| self.test(Sample::PlainPicture))?
    }

    fn leave_out_small_culprits(&self) -> Option<Step> {
        let is_small = |file: &&SentFile| {
            let bytes: usize = file
                .pictures()
                .iter()
                .map(|picture| picture.data().len())
                .sum();
            file.pixels() < SMALL_IMAGE.0 && bytes < SMALL_IMAGE.1
        };
        (self.lacks_vision() || self.findings.culprits.iter().all(is_small))
            .then(|| self.leave_out_culprits())?
    }

    /// One cheap test, before old content is given up for what may be a bad file.
    fn test_the_smallest(&self) -> Option<Step> {
        let smallest = Sample::Files(vec![self.suspects.first()?.id]);
        self.test(
            self.findings
                .next_test
                .clone()
                .filter(|next| *next == smallest)?,
        )
    }

    fn drop_old_images(&self) -> Option<Step> {
        let terms = self.with_fewer_old_images(self.tried.latest(Remedy::FewerOldImages)?);
        self.tried
            .send(Remedy::FewerOldImages, terms, self.new_images())
    }

    fn shrink(&self) -> Option<Step> {
        let latest = self.tried.latest(Remedy::Smaller)?;
        let terms = self.smaller(latest, latest.sent.load, latest.terms.most_taken);
        self.tried.send(Remedy::Smaller, terms, self.new_images())
    }

    fn leave_out_culprits(&self) -> Option<Step> {
        self.tried
            .send(Remedy::WithoutCulprits, self.without_culprits(), Vec::new())
    }

    fn search_on(&self) -> Option<Step> {
        self.test(self.findings.next_test.clone()?)
    }

    /// Each image is good, so together they may be too many.
    fn send_fewer_at_once(&self) -> Option<Step> {
        let most = Some(self.findings.most_pictures).filter(|most| *most > 0)?;
        let mut terms = self.without_culprits();
        if most < self.base.sent.load.images {
            self.guess(&mut terms, Restriction::Limit(Measure::Images, most));
        }
        self.tried.send(Remedy::FewerAtOnce, terms, Vec::new())
    }

    /// What the endpoint has taken before may have been smaller than we estimated.
    fn shrink_below_what_was_taken(&self) -> Option<Step> {
        let Refusal { terms, sent, .. } = self.base;
        let doubted = Load {
            tokens: sent.load.tokens.min(terms.most_taken.tokens),
            bytes: sent.load.bytes.min(terms.most_taken.bytes),
            ..sent.load
        };
        self.tried.send(
            Remedy::SmallerThanTaken,
            self.smaller(self.base, doubted, Load::default()),
            Vec::new(),
        )
    }

    fn send_as_pages_without_culprits(&self) -> Option<Step> {
        let has_pdfs = !self.suspect_pdfs().is_empty();
        has_pdfs.then(|| {
            self.tried.send(
                Remedy::PagesWithoutCulprits,
                self.with_pages(self.without_culprits()),
                Vec::new(),
            )
        })?
    }

    /// For a new turn whose images cannot all stay in a smaller request.
    fn shrink_at_any_cost(&self) -> Option<Step> {
        let latest = self.tried.latest(Remedy::SmallerAtAnyCost)?;
        let terms = self.smaller(latest, latest.sent.load, latest.terms.most_taken);
        self.tried.send(Remedy::SmallerAtAnyCost, terms, Vec::new())
    }

    fn leave_out_suspects(&self) -> Option<Step> {
        let mut terms = self.base.terms.clone();
        for file in &self.suspects {
            self.guess(&mut terms, Restriction::Without(self.blame(file)));
        }
        self.tried.send(Remedy::WithoutSuspects, terms, Vec::new())
    }
}

/// What the remedies share.
impl Case<'_> {
    fn unchanged(&self) -> Step {
        Step::Send {
            remedy: Remedy::Repeat,
            terms: self.base.terms.clone(),
            keeping: Vec::new(),
        }
    }

    fn test(&self, sample: Sample) -> Option<Step> {
        (self.tried.tests.len() < MOST_TESTS && !self.has_nothing_to_test())
            .then_some(Step::Test(sample))
    }

    fn guess(&self, terms: &mut Learned, rule: Restriction) {
        guess(terms, rule, &self.base.sent, self.tried.occasion.run);
    }

    fn blame(&self, file: &SentFile) -> Blame {
        Blame {
            id: file.id,
            is_recording: file.is_recording(),
            words: self.base.words.clone(),
            length: self.tried.occasion.length,
        }
    }

    fn has_no_cause(&self) -> bool {
        matches!(
            self.base.complaint,
            Complaint::Unexplained | Complaint::BadFile
        )
    }

    fn may_be_too_much(&self) -> bool {
        let Refusal { terms, sent, .. } = self.base;
        let smaller = self.smaller(self.base, sent.load, terms.most_taken);
        self.with_fewer_old_images(self.base).lessons != terms.lessons
            || smaller.lessons != terms.lessons
    }

    fn new_images(&self) -> Vec<AssetId> {
        let files = self.base.sent.files.iter();
        files
            .filter(|file| file.is_new && !file.pictures().is_empty())
            .map(|file| file.id)
            .collect()
    }

    fn with_fewer_old_images(&self, refusal: &Refusal) -> Learned {
        let mut lowering = Lowering::new(refusal, self.tried.occasion);
        if self.has_no_cause() {
            let new = self.base.sent.files.iter().filter(|file| file.is_new);
            let new_pictures: usize = new.map(|file| file.pictures().len()).sum();
            let most = new_pictures
                .max(refusal.terms.most_taken.images)
                .max(refusal.sent.load.images / 2);
            lowering.guess(Measure::Images, most.max(1));
        }
        lowering.terms
    }

    /// One step down from `load`, in each unit where that is above what is `harmless`.
    fn smaller(&self, refusal: &Refusal, load: Load, harmless: Load) -> Learned {
        let harmless = harmless.max(self.tried.occasion.preamble + TOO_SMALL_TO_MATTER);
        let mut lowering = Lowering::new(refusal, self.tried.occasion);
        if self.has_no_cause() && load.tokens > harmless.tokens {
            lowering.guess_tokens(load.tokens);
        }
        // Text takes few bytes for its tokens, so fewer tokens are enough to test it.
        if self.has_no_cause() && load.bytes > harmless.bytes && load.images > 0 {
            lowering.guess_bytes(load.bytes);
        }
        lowering.terms
    }

    /// The new PDFs that went as files, or all if the refusal is about files and none is new.
    fn suspect_pdfs(&self) -> Vec<&SentFile> {
        let files = &self.base.sent.files;
        let is_suspect = |file: &&SentFile| match self.base.complaint {
            Complaint::BadFile => file.is_new || files.iter().all(|other| !other.is_new),
            Complaint::Unexplained | Complaint::NoVision | Complaint::BadImage => file.is_new,
            _ => false,
        };
        files
            .iter()
            .filter(|file| file.is_pdf())
            .filter(is_suspect)
            .collect()
    }

    fn with_pages(&self, mut terms: Learned) -> Learned {
        for file in self.suspect_pdfs() {
            let rule = if terms.has_taken.documents {
                Restriction::AsPages(self.blame(file))
            } else {
                Restriction::NoDocuments
            };
            self.guess(&mut terms, rule);
        }
        terms
    }

    /// Whether a file of this kind was blamed in an earlier turn.
    fn has_blamed_before(&self, is_recording: bool) -> bool {
        let mut lessons = self.base.terms.lessons.iter();
        lessons.any(|lesson| matches!(&lesson.rule, Restriction::Without(blame) if blame.is_recording == is_recording))
    }

    fn doubts_vision(&self) -> bool {
        let has_taken_any = self.base.terms.has_taken.images || self.findings.most_pictures > 0;
        if self.base.complaint == Complaint::NoVision {
            return has_taken_any;
        }
        let blames_an_image = self
            .findings
            .culprits
            .iter()
            .any(|file| !file.is_recording());
        // One image that is called bad is ordinary.
        let is_ordinary =
            !self.has_no_cause() && self.suspects.len() == 1 && !self.has_blamed_before(false);
        // After one was blamed, a second such complaint is doubt enough, and no suspect has to be tested first.
        let is_second_complaint = self.base.complaint == Complaint::BadImage
            && self.has_blamed_before(false)
            && self.suspects.iter().any(|file| !file.is_recording());
        (blames_an_image || is_second_complaint) && !has_taken_any && !is_ordinary
    }

    fn lacks_vision(&self) -> bool {
        let is_told = self.base.complaint == Complaint::NoVision && self.base.sent.load.images > 0;
        self.tried
            .has_taken(&Sample::PlainPicture)
            .map_or(is_told && !self.doubts_vision(), |is_taken| !is_taken)
    }

    /// Whether no test is left that could tell anything.
    fn has_nothing_to_test(&self) -> bool {
        self.lacks_vision() && !self.suspects.iter().any(|file| file.is_recording())
    }

    fn without_culprits(&self) -> Learned {
        let mut terms = self.base.terms.clone();
        if self.lacks_vision() {
            self.guess(&mut terms, Restriction::NoImages);
        }
        // One bad sound is ordinary. With a second, and none ever taken, the endpoint takes none.
        let is_deaf = !terms.has_taken.sounds
            && !self.findings.has_taken_sound
            && self.has_blamed_before(true);
        for file in &self.findings.culprits {
            match file.is_recording() {
                true if is_deaf && file.is_sound() => self.guess(&mut terms, Restriction::NoSounds),
                false if self.lacks_vision() => {}
                _ => self.guess(&mut terms, Restriction::Without(self.blame(file))),
            }
        }
        terms
    }
}
