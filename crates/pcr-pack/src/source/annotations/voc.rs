//! One image's XML file in Pascal VOC's format.

use pcr_format::Value;
use roxmltree::{Document, Node, ParsingOptions};

use crate::error::Verdict;
use crate::source::annotations::draft::Draft;
use crate::source::annotations::objects::Objects;
use crate::source::annotations::text;
use crate::source::categories::Numbering;

const FLAGS: [&str; 2] = ["difficult", "truncated"];

#[derive(Clone, Default)]
pub(super) struct Voc {
    size: Option<(u32, u32)>,
    pub names: Vec<String>,
    boxes: Vec<[f64; 4]>,
    flags: [Vec<i64>; FLAGS.len()],
}

impl Voc {
    pub fn parse(xml: &str) -> Verdict<Self> {
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(xml.trim_start(), options)
            .map_err(|cause| format!("it is not XML ({cause}); fix it"))?;
        let root = document.root_element();
        if !root.tag_name().name().eq_ignore_ascii_case("annotation") {
            return Err("it is no <annotation> of Pascal VOC; convert it".into());
        }
        let side = |name| number(child(root, "size")?, name).filter(|&side| side >= 1.0);
        let size = side("width").zip(side("height"));
        let size = size.map(|(width, height)| (width.round() as u32, height.round() as u32));
        let mut voc = Self { size, ..Self::default() };
        // An object's parts, such as a person's hands, have boxes and names too, and are left out.
        for (at, object) in (1..).zip(root.children().filter(|node| node.has_tag_name("object"))) {
            let name = content(object, "name").ok_or(format!("object {at} has no name; add it"))?;
            let corners = child(object, "bndbox")
                .map(|bndbox| ["xmin", "ymin", "xmax", "ymax"].map(|side| number(bndbox, side)));
            let Some([Some(x1), Some(y1), Some(x2), Some(y2)]) = corners else {
                return Err(format!(
                    "object {at} has no bndbox of xmin, ymin, xmax and ymax; fix it"
                ));
            };
            voc.names.push(name.into());
            // VOC counts pixels from 1, and a box includes its last one.
            voc.boxes.push([x1 - 1.0, y1 - 1.0, x2, y2]);
            for (values, flag) in voc.flags.iter_mut().zip(FLAGS) {
                let is_set = |text: &str| text == "1" || text.eq_ignore_ascii_case("true");
                values.push(content(object, flag).is_some_and(is_set).into());
            }
        }
        Ok(voc)
    }

    pub fn draft(&self, numbering: &Numbering) -> Draft<'static> {
        let labels = self.names.iter().map(|name| numbering.by_name[name]).collect();
        let flags = FLAGS.into_iter().zip(self.flags.clone());
        Draft {
            size: self.size,
            objects: Some(Objects { boxes: self.boxes.clone(), labels, ..Objects::default() }),
            fields: flags.map(|(name, values)| (name.into(), Value::Ints(values.into()))).collect(),
            ..Draft::default()
        }
    }
}

fn child<'a, 'b>(parent: Node<'a, 'b>, name: &str) -> Option<Node<'a, 'b>> {
    parent.children().find(|node| node.has_tag_name(name))
}

fn content<'a>(parent: Node<'a, '_>, name: &str) -> Option<&'a str> {
    child(parent, name)?.text().map(str::trim).filter(|text| !text.is_empty())
}

fn number(parent: Node<'_, '_>, name: &str) -> Option<f64> {
    text::number(content(parent, name)?)
}
