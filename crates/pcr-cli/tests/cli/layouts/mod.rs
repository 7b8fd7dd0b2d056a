//! The layouts that public datasets have. Each remedy that a message names is run as it is printed.

mod build;
mod describing;
mod folders;
mod labels;
mod lookalikes;
mod manual;
mod rows;
mod shards;
