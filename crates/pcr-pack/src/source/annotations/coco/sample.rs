//! One COCO image's entries → its label, objects and fields.

use std::collections::BTreeSet;

use pcr_format::{BOX_LABELS_FIELD, LABELS_FIELD, Value};
use serde_json::Value as Json;

use crate::error::Verdict;
use crate::sample::item::Label;
use crate::sample::values::from_json;
use crate::source::annotations::coco::index::{Contents, Index, Members, to_id};
use crate::source::annotations::draft::Draft;
use crate::source::annotations::objects::{Objects, bounds};
use crate::source::annotations::text;
use crate::source::categories::{Id, Numbering};
use crate::source::names::some_of;
use crate::source::options::Options;

/// The fields that annotations give. Any other member of such a name gets a prefix.
const RESERVED: [&str; 12] = [
    "annotation_id",
    "area",
    BOX_LABELS_FIELD,
    "boxes",
    "captions",
    "category_id",
    "image_id",
    "iscrowd",
    "keypoints",
    "labels",
    "mask",
    "segmentation",
];

pub(super) fn draft(
    index: &Index,
    at: usize,
    numbering: &Numbering,
    options: &Options,
) -> Verdict<Draft<'static>> {
    let (mut image, mut annotations) = index.get(at)?;
    let mut side = |name| image.remove(name).as_ref().and_then(number).filter(|&side| side >= 1.0);
    let size = side("width").zip(side("height")).map(|(w, h)| (w.round() as u32, h.round() as u32));
    let mut draft = Draft { size, ..Draft::default() };
    let id = image.remove("id").as_ref().and_then(to_id).map(to_json);
    draft.fields.extend(id.and_then(from_json).map(|id| ("image_id".into(), id)));
    image.remove("file_name");
    if index.contents.captions {
        let captions: Json = annotations.iter_mut().filter_map(|a| a.remove("caption")).collect();
        draft.fields.push(("captions".into(), Value::Json(captions.to_string())));
    }
    if numbering.is_classification {
        classify(&mut draft, &annotations, numbering, options)?;
    } else if index.contents.boxes {
        add_objects(&mut draft, annotations, index.contents, numbering)?;
    }
    for (name, value) in image {
        add_member(&mut draft.fields, "image", name, value);
    }
    Ok(draft)
}

fn classify(
    draft: &mut Draft<'_>,
    annotations: &[Members],
    numbering: &Numbering,
    options: &Options,
) -> Verdict<()> {
    let (mut ids, mut labels) = (Vec::new(), Vec::new());
    for annotation in annotations.iter().filter(|a| a.contains_key("category_id")) {
        let (id, class) = category(annotation, numbering)?;
        let name = numbering.names.get(class as usize).cloned().flatten();
        if !ids.contains(&id) {
            ids.push(id);
            labels.push(name.map_or(Label::Integer(class), Label::Class));
        }
    }
    let mut ids: Vec<_> = ids.into_iter().map(to_json).collect();
    let (label, id) = match labels.len() {
        _ if options.multi_label => (Some(Label::Several(labels)), Some(ids.into())),
        0 | 1 => (labels.pop(), ids.pop()),
        _ => {
            let names = some_of(labels.iter().map(Label::to_string));
            return Err(format!("it has the categories {names}; pass `multi_label`"));
        }
    };
    draft.label = label;
    draft.fields.extend(id.and_then(from_json).map(|id| ("category_id".into(), id)));
    Ok(())
}

fn add_objects(
    draft: &mut Draft<'_>,
    annotations: Vec<Members>,
    contents: Contents,
    numbering: &Numbering,
) -> Verdict<()> {
    let segmentation = contents.segmentation.then(Vec::new);
    let mut objects = Objects { points: contents.points, segmentation, ..Objects::default() };
    let (mut crowds, mut areas, mut others) = (Vec::new(), Vec::new(), Vec::new());
    let (mut category_ids, mut ids, mut of_image) = (Vec::new(), Vec::new(), BTreeSet::new());
    for mut annotation in annotations {
        let name =
            annotation.get("id").map_or("an annotation".into(), |id| format!("annotation {id}"));
        let mut take = |member| annotation.remove(member).unwrap_or_default();
        let (bbox, outline, keypoints) = (take("bbox"), take("segmentation"), take("keypoints"));
        let mut keypoints = numbers(&keypoints)
            .filter(|numbers| numbers.len() % 3 == 0)
            .ok_or_else(|| {
                format!("the keypoints of {name} are no list of x, y, visibility; fix them")
            })?
            .as_chunks()
            .0
            .to_vec();
        let corners = match numbers(&bbox).as_deref() {
            Some(&[x, y, width, height]) => Some([x, y, x + width, y + height]),
            Some([]) if !outline.is_object() => enclose(&outline, &keypoints),
            _ => return Err(format!("the bbox of {name} is not x, y, width and height; fix it")),
        };
        let Some(corners) = corners else {
            if annotation.contains_key("category_id") {
                of_image.insert(category(&annotation, numbering)?.1);
            }
            continue;
        };
        let (category_id, class) = category(&annotation, numbering)?;
        let mut take = |member| annotation.remove(member).unwrap_or_default();
        let [x1, y1, x2, y2] = corners;
        let crowd = take("iscrowd");
        crowds.push(i64::from(crowd == true || number(&crowd).is_some_and(|flag| flag != 0.0)));
        areas.push(number(&take("area")).unwrap_or((x2 - x1) * (y2 - y1)));
        ids.push(to_id(&take("id")).map_or(Json::Null, to_json));
        annotation.retain(|member, _| !matches!(&member[..], "image_id" | "category_id"));
        keypoints.resize(objects.points, [0.0; 3]);
        objects.keypoints.append(&mut keypoints);
        if let Some(all) = &mut objects.segmentation {
            all.push(if outline.is_null() { Json::Array(Vec::new()) } else { outline });
        }
        objects.boxes.push(corners);
        objects.labels.push(class);
        category_ids.push(to_json(category_id));
        others.push(annotation);
    }
    let has_ids = ids.iter().any(|id| !id.is_null());
    let fields = [
        ("iscrowd", Some(Value::Ints(crowds.into()))),
        ("area", Some(Value::Floats(areas.into()))),
        ("annotation_id", from_json(ids.into()).filter(|_| has_ids)),
        ("category_id", from_json(category_ids.into()).filter(|_| !numbering.keeps_ids)),
        (
            LABELS_FIELD,
            (!of_image.is_empty()).then(|| Value::Ints(Vec::from_iter(of_image).into())),
        ),
    ];
    draft.fields.extend(fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    let members: BTreeSet<_> = others.iter().flat_map(Members::keys).cloned().collect();
    for member in members {
        let values = others.iter_mut().map(|other| other.remove(&member).unwrap_or_default());
        let values = values.collect();
        add_member(&mut draft.fields, "box", member, values);
    }
    draft.objects = Some(objects);
    Ok(())
}

/// The box of an annotation that has only polygons or keypoints.
fn enclose(outline: &Json, keypoints: &[[f64; 3]]) -> Option<[f64; 4]> {
    let polygons = outline.as_array().into_iter().flatten().chain([outline]).filter_map(numbers);
    let labelled = keypoints.iter().filter(|point| point[2] > 0.0).map(|&[x, y, _]| [x, y]);
    bounds(polygons.flat_map(|numbers| numbers.as_chunks().0.to_vec())).or_else(|| bounds(labelled))
}

/// An annotation's category, and that one's class number.
fn category(annotation: &Members, numbering: &Numbering) -> Verdict<(Id, i64)> {
    let id = (annotation.get("category_id").and_then(to_id))
        .ok_or("one of its annotations has no category_id; add it")?;
    match (numbering.by_id.get(&id), &id) {
        (Some(&class), _) => Ok((id, class)),
        (None, &Id::Number(class)) if numbering.by_id.is_empty() => Ok((id, class)),
        _ => Err(format!("it has the category id {id}, which is not among the categories; add it")),
    }
}

fn add_member(fields: &mut Vec<(String, Value)>, owner: &str, mut name: String, value: Json) {
    while RESERVED.contains(&&name[..]) || fields.iter().any(|(taken, _)| *taken == name) {
        name = format!("{owner}_{name}");
    }
    fields.extend(from_json(value).map(|value| (name, value)));
}

fn to_json(id: Id) -> Json {
    match id {
        Id::Number(number) => number.into(),
        Id::Text(text) => text.into(),
    }
}

fn number(json: &Json) -> Option<f64> {
    json.as_f64().or_else(|| text::number(json.as_str()?))
}

/// `null` is an empty list.
fn numbers(json: &Json) -> Option<Vec<f64>> {
    if json.is_null() { Some(Vec::new()) } else { json.as_array()?.iter().map(number).collect() }
}
