//! The layouts that public datasets have. Each remedy that a message names is run as it is printed.

mod build;
mod coco;
mod describing;
mod folders;
mod labels;
mod lookalikes;
mod manual;
mod paired;
mod rows;
mod shards;
