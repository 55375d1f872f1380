//! Opens a PDF so that hayro sees only some of its pages.
//!
//! hayro parses the resources of every page when it opens a file, and keeps them. Where thousands of pages share one long
//! list, that takes gigabytes. So it is given the file with an update at its end, whose catalog has a page tree of our making.

use std::collections::HashSet;

use hayro::hayro_syntax::object::{Array, Dict, FromBytes, MaybeRef, Name, ObjRef, Rect};
use hayro::hayro_syntax::{DecryptionError, LoadPdfError, Pdf};
use memchr::memmem;

use crate::content::Blob;

/// The number of our catalog, which no file uses. Our page tree has the next.
const CATALOG: u32 = 2_000_000_000;
const BLANK_PAGE: &[u8] = b"<< /Type /Page >>";

/// A page of the file, with what it has from the nodes above it.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub page: ObjRef,
    /// The page itself, or the nearest node above it that has resources.
    pub owner_of_resources: ObjRef,
    media_box: Option<Rect>,
    crop_box: Option<Rect>,
    rotation: Option<i32>,
}

/// A file that is open.
pub(super) struct Selection {
    pub pdf: Pdf,
    pub page_count: usize,
    /// The pages that were asked for and that it has.
    pub pages: Vec<Selected>,
}

pub(super) struct Selected {
    pub number: usize,
    /// The index among hayro's pages of the one that stands for it.
    pub stand_in: usize,
    /// `None` where the stand-in is the page itself, in a file that is too odd or too damaged for an update.
    pub leaf: Option<Leaf>,
}

/// What hayro gets of a page.
#[derive(Clone, Copy)]
pub(super) enum StandIn {
    /// All of it, for drawing.
    Whole,
    /// Its size and its annotations, for reading. Pages that have the same share one.
    Frame,
}

/// Opens the pages whose numbers, counted from 1, `is_wanted`.
pub(super) fn open(
    file: &Blob,
    is_wanted: &dyn Fn(usize) -> bool,
    kind: StandIn,
) -> Result<Selection, String> {
    if let Some(selection) =
        Trailer::of(file).and_then(|trailer| select(file, &trailer, is_wanted, kind))
    {
        return Ok(selection);
    }
    let pdf = Pdf::new(std::sync::Arc::new(file.clone())).map_err(explain)?;
    let page_count = pdf.pages().len();
    let numbers = (1..=page_count).filter(|number| is_wanted(*number));
    let pages = numbers
        .map(|number| Selected {
            number,
            stand_in: number - 1,
            leaf: None,
        })
        .collect();
    Ok(Selection {
        pdf,
        page_count,
        pages,
    })
}

fn select(
    file: &[u8],
    trailer: &Trailer<'_>,
    is_wanted: &dyn Fn(usize) -> bool,
    kind: StandIn,
) -> Option<Selection> {
    let bare = trailer.open_with(file, b"", BLANK_PAGE)?;
    let catalog: Dict<'_> = bare.xref().get(trailer.root.into())?;
    let (mut pages, mut kids, mut last_kid, mut kid_count) =
        (Vec::new(), Vec::new(), Vec::new(), 0);
    let page_count = each_leaf(&bare, catalog.get_ref("Pages")?, |number, leaf, page| {
        if !is_wanted(number) {
            return;
        }
        let kid = match kind {
            StandIn::Whole => whole(&bare, &leaf),
            StandIn::Frame => frame(&leaf, page),
        };
        if kid != last_kid {
            kids.extend_from_slice(&kid);
            (last_kid, kid_count) = (kid, kid_count + 1);
        }
        pages.push(Selected {
            number,
            stand_in: kid_count - 1,
            leaf: Some(leaf),
        });
    })?;
    if pages.is_empty() {
        return (page_count > 0).then_some(Selection {
            pdf: bare,
            page_count,
            pages,
        });
    }
    // It says which layers are shown.
    let catalog = inside(catalog.data()).to_vec();
    drop(bare);
    let pdf = trailer.open_with(file, &catalog, &kids)?;
    (pdf.pages().len() == kid_count).then_some(Selection {
        pdf,
        page_count,
        pages,
    })
}

/// Goes through the page tree as hayro does, and gives the number of pages. `None` if one of them is not an object of its own.
fn each_leaf(
    pdf: &Pdf,
    root: ObjRef,
    mut visit: impl FnMut(usize, Leaf, &Dict<'_>),
) -> Option<usize> {
    let top = Leaf {
        page: root,
        owner_of_resources: root,
        media_box: None,
        crop_box: None,
        rotation: None,
    };
    let (mut seen, mut count) = (HashSet::new(), 0);
    let mut open_nodes = vec![(vec![root].into_iter(), top)];
    while let Some((kids, above)) = open_nodes.last_mut() {
        let Some(kid) = kids.next() else {
            open_nodes.pop();
            continue;
        };
        let Some(node) = seen
            .insert(kid)
            .then(|| pdf.xref().get::<Dict<'_>>(kid.into()))
            .flatten()
        else {
            continue;
        };
        let leaf = Leaf {
            page: kid,
            owner_of_resources: if node.contains_key("Resources") {
                kid
            } else {
                above.owner_of_resources
            },
            media_box: node.get("MediaBox").or(above.media_box),
            crop_box: node.get("CropBox").or(above.crop_box),
            rotation: node.get("Rotate").or(above.rotation),
        };
        if kid == root
            || node
                .get::<Name<'_>>("Type")
                .is_some_and(|kind| kind.as_str() == "Pages")
        {
            let below = node.get::<Array<'_>>("Kids").unwrap_or_default();
            let below: Vec<ObjRef> = below
                .raw_iter()
                .map(|kid| kid.as_obj_ref())
                .collect::<Option<_>>()?;
            open_nodes.push((below.into_iter(), leaf));
        } else {
            count += 1;
            visit(count, leaf, &node);
        }
    }
    Some(count)
}

/// A node with the real page below it.
fn whole(pdf: &Pdf, leaf: &Leaf) -> Vec<u8> {
    let mut node = format!(
        "<< /Type /Pages {} /Kids [{}]",
        geometry(leaf),
        reference(leaf.page)
    )
    .into_bytes();
    let owner = (leaf.owner_of_resources != leaf.page)
        .then(|| pdf.xref().get::<Dict<'_>>(leaf.owner_of_resources.into()));
    match owner
        .flatten()
        .and_then(|owner| owner.get_raw::<Dict<'_>>("Resources"))
    {
        Some(MaybeRef::Ref(resources)) => {
            node.extend(format!(" /Resources {}", reference(resources)).bytes())
        }
        Some(MaybeRef::NotRef(resources)) => {
            node.extend([b" /Resources ", resources.data()].concat())
        }
        None => {}
    }
    [&node[..], b" >>\n"].concat()
}

fn frame(leaf: &Leaf, page: &Dict<'_>) -> Vec<u8> {
    let mut frame = format!("<< /Type /Page {}", geometry(leaf)).into_bytes();
    match page.get_raw::<Array<'_>>("Annots") {
        Some(MaybeRef::Ref(list)) => frame.extend(format!(" /Annots {}", reference(list)).bytes()),
        Some(MaybeRef::NotRef(list)) => frame.extend([b" /Annots [", list.data(), b"\n]"].concat()),
        None => {}
    }
    [&frame[..], b" >>\n"].concat()
}

fn geometry(leaf: &Leaf) -> String {
    let boxes = [("MediaBox", leaf.media_box), ("CropBox", leaf.crop_box)];
    let written = |(key, area): (&str, Option<Rect>)| {
        area.map(|area| format!("/{key} [{} {} {} {}] ", area.x0, area.y0, area.x1, area.y1))
    };
    boxes.into_iter().filter_map(written).collect::<String>()
        + &format!("/Rotate {}", leaf.rotation.unwrap_or(0))
}

fn reference(object: ObjRef) -> String {
    format!("{} {} R", object.obj_number, object.gen_number)
}

/// The entries of a dictionary, without its brackets.
fn inside(dictionary: &[u8]) -> &[u8] {
    let entries = dictionary
        .strip_prefix(b"<<")
        .and_then(|rest| rest.strip_suffix(b">>"));
    entries.unwrap_or_default()
}

/// The file's own last trailer.
struct Trailer<'a> {
    entries: &'a [u8],
    root: ObjRef,
    /// Where the file says that its table starts.
    table: usize,
}

impl<'a> Trailer<'a> {
    fn of(file: &'a [u8]) -> Option<Self> {
        let after_mark = memmem::rfind(file, b"startxref")
            .map(|at| file[at + "startxref".len()..].trim_ascii_start());
        let digits = after_mark.and_then(|rest| rest.split(|byte| !byte.is_ascii_digit()).next());
        let table: Option<usize> =
            digits.and_then(|digits| std::str::from_utf8(digits).ok()?.parse().ok());
        let first_after = |start: usize| {
            let rest = file.get(start..)?;
            let entries = Dict::from_bytes(&rest[memmem::find(rest, b"<<")?..])?;
            Some(Self {
                root: entries.get_ref("Root")?,
                entries: inside(entries.data()),
                table: table.unwrap_or(file.len()),
            })
        };
        // Where the table's place is wrong, hayro looks for the objects itself, and then finds our update too.
        table
            .and_then(first_after)
            .or_else(|| first_after(memmem::rfind(file, b"trailer")?))
    }

    /// Opens `file` with a catalog that has these further `entries`, and a page tree of these `kids`. A later key overrules an earlier one.
    fn open_with(&self, file: &[u8], entries: &[u8], kids: &[u8]) -> Option<Pdf> {
        let tree = CATALOG + 1;
        let catalog = [
            format!("\n{CATALOG} 0 obj\n<< ").as_bytes(),
            entries,
            format!("\n/Pages {tree} 0 R >>\nendobj\n").as_bytes(),
        ]
        .concat();
        let pages = [
            format!("{tree} 0 obj\n<< /Type /Pages /Kids [").as_bytes(),
            kids,
            b"] >>\nendobj\n",
        ]
        .concat();
        let (first, second) = (file.len() + 1, file.len() + catalog.len());
        let table =
            format!("xref\n{CATALOG} 2\n{first:010} 00000 n \n{second:010} 00000 n \ntrailer\n<< ");
        let end = format!(
            "\n/Root {CATALOG} 0 R /Prev {} /XRefStm null >>\nstartxref\n{}\n%%EOF\n",
            self.table,
            second + pages.len()
        );
        let pdf = Pdf::new(
            [
                file,
                &catalog,
                &pages,
                table.as_bytes(),
                self.entries,
                end.as_bytes(),
            ]
            .concat(),
        )
        .ok()?;
        (pdf.xref().root_id() == ObjRef::new(CATALOG, 0).into()).then_some(pdf)
    }
}

fn explain(error: LoadPdfError) -> String {
    let cause = match error {
        LoadPdfError::Decryption(DecryptionError::PasswordProtected) => {
            "it is locked with a password; ask for a copy without one"
        }
        LoadPdfError::Decryption(_) => {
            "it is encrypted in a way that cannot be read here; ask for a copy without encryption"
        }
        LoadPdfError::Invalid => "the PDF is damaged or cut off",
    };
    cause.to_owned()
}
