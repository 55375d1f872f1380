//! The results, as a Markdown table and as a chart.

#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
    /// Reported, with no target.
    None,
}

#[derive(Default)]
pub struct Table {
    verdicts: Vec<bool>,
    /// Each comparison with a peer that has a target: its name and ratio.
    bars: Vec<(String, f64)>,
}

fn round(value: f64) -> String {
    format!(
        "{value:.0$}",
        if value >= 100.0 || value.fract() == 0.0 {
            0
        } else if value >= 10.0 {
            1
        } else {
            2
        }
    )
}

impl Table {
    pub fn start() -> Self {
        println!("| Work | Ours | Compared with | Result | Target |\n|---|--:|--:|--:|---|");
        Self::default()
    }

    /// A cost of ours against a peer's. The result is how many times lower ours is.
    pub fn lower(
        &mut self,
        work: &str,
        unit: &str,
        ours: f64,
        (peer, theirs): (&str, f64),
        goal: Goal,
    ) {
        if let Goal::AtLeast(_) = goal {
            self.bars
                .push((format!("{work}, against {peer}"), theirs / ours));
        }
        self.row(
            work,
            &format!("{} {unit}", round(ours)),
            &format!("{peer} {} {unit}", round(theirs)),
            (theirs / ours, "x lower"),
            goal,
        );
    }

    /// The result is ours as a multiple of the other figure.
    pub fn multiple(
        &mut self,
        work: &str,
        unit: &str,
        ours: f64,
        (other, theirs): (&str, f64),
        goal: Goal,
    ) {
        self.row(
            work,
            &format!("{} {unit}", round(ours)),
            &format!("{other} {} {unit}", round(theirs)),
            (ours / theirs, "x"),
            goal,
        );
    }

    pub fn row(
        &mut self,
        work: &str,
        ours: &str,
        other: &str,
        (result, unit): (f64, &str),
        goal: Goal,
    ) {
        let verdict = match goal {
            Goal::AtLeast(target) => Some((result >= target, format!("at least {target}"))),
            Goal::AtMost(target) => Some((result <= target, format!("at most {target}"))),
            Goal::None => None,
        };
        self.verdicts
            .extend(verdict.as_ref().map(|(is_met, _)| *is_met));
        let target = verdict
            .map(|(is_met, target)| format!("{target}: {}", if is_met { "met" } else { "MISSED" }))
            .unwrap_or_default();
        println!(
            "| {work} | {ours} | {other} | {}{unit} | {target} |",
            round(result)
        );
    }

    pub fn score(&self) -> (usize, usize) {
        (
            self.verdicts.iter().filter(|is_met| **is_met).count(),
            self.verdicts.len(),
        )
    }

    pub fn chart(&self) -> String {
        let x_of = |ratio: f64| 400.0 + 44.0 * ratio.max(1.0).log2();
        let height = 80 + 26 * self.bars.len();
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='860' height='{height}' font-family='sans-serif' font-size='13'>\n\
             <rect width='100%' height='100%' fill='white'/>\n\
             <text x='16' y='26' font-size='15' font-weight='bold'>How many times lower tool-sdk's cost is (log scale)</text>\n"
        );
        for ratio in [1, 4, 16, 64, 256] {
            let x = x_of(ratio.into());
            svg += &format!(
                "<path d='M{x} 42V{}' stroke='#ddd'/><text x='{x}' y='{}' text-anchor='middle'>{ratio}x</text>\n",
                height - 30,
                height - 12
            );
        }
        for (index, (name, ratio)) in self.bars.iter().enumerate() {
            let (y, end) = (58 + 26 * index, x_of(*ratio));
            svg += &format!(
                "<text x='390' y='{0}' text-anchor='end'>{name}</text><path d='M400 {y}H{end:.1}' stroke='#5b8fe0' stroke-width='16'/>\
                 <text x='{1:.1}' y='{0}'>{2}x</text>\n",
                y + 4,
                end + 6.0,
                round(*ratio),
            );
        }
        svg + "</svg>\n"
    }
}
