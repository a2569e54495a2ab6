//! The zip of NumPy arrays in which a model is saved.

use std::fmt::Display;

use miniz_oxide::inflate::decompress_to_vec_with_limit;
use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord, ZipSliceArchive};

use super::{added_in_version_3, added_in_version_5, as_bad_model, npy};
use crate::arrays::Arrays;
use crate::{Error, Result, ensure};

pub const FORMAT_VERSION: i64 = 5;
/// Some twenty times the largest detector that haarwolf trains.
pub const MAX_UNPACKED_BYTES: u64 = 64 << 20;
const MAX_ARRAYS: usize = 256;
const VERSION: &str = "haarwolf_version";
const KIND: &str = "haarwolf_kind";
const TASK: &str = "haarwolf_task";

/// The arrays of a model that the core runs, brought up to the newest format version.
pub fn read_arrays(file: &[u8]) -> Result<Arrays> {
    read(file).map_err(as_bad_model)
}

fn read(file: &[u8]) -> Result<Arrays> {
    ensure!(
        file.starts_with(b"PK"),
        "not an .npz file; `haarwolf convert` makes one of a cascade's XML"
    );
    let archive = ZipArchive::from_slice(file).map_err(damaged)?;
    let members: Vec<_> = archive
        .entries()
        .take(MAX_ARRAYS + 1)
        .collect::<std::result::Result<_, _>>()
        .map_err(damaged)?;
    let (mut arrays, mut budget) = (Arrays::default(), MAX_UNPACKED_BYTES);
    // These two first, since nothing else of a later version or another kind can be judged.
    let mut read_named = |name: &str, arrays: &mut Arrays| {
        let member = members.iter().find(|member| name_of(member) == name);
        let member = member
            .ok_or_else(|| Error::Invalid("an archive, but not one that haarwolf saved".into()))?;
        read_member(&archive, member, &mut budget, arrays)
    };
    read_named(VERSION, &mut arrays)?;
    let version: i64 = arrays.scalar(VERSION)?;
    if !(1..=FORMAT_VERSION).contains(&version) {
        return Err(Error::UnknownVersion { version, newest: FORMAT_VERSION });
    }
    read_named(KIND, &mut arrays)?;
    let (is_cascade, own_task) = match arrays.text(KIND)? {
        "Cascade" => (true, "detect"),
        "Detector" => (false, "detect"),
        "Classifier" if version >= 5 => (false, "classify"),
        "Inspector" if version >= 5 => (false, "inspect"),
        "Outliner" if version >= 5 => (false, "outline"),
        other => return Err(Error::NotADetector(other.into())),
    };
    if version >= 5 {
        read_named(TASK, &mut arrays)?;
        let task = arrays.text(TASK)?;
        ensure!(task == own_task, "holds a model whose task is '{task:.40}', and not '{own_task}'");
    }
    ensure!(members.len() <= MAX_ARRAYS, "holds more than the limit of {MAX_ARRAYS} arrays");
    for member in &members {
        read_member(&archive, member, &mut budget, &mut arrays)?;
    }
    if version < 3 {
        arrays.extend(added_in_version_3(is_cascade));
    }
    if version < 5 && arrays.text("family")? == "dense" {
        arrays.extend(added_in_version_5(&arrays)?);
    }
    Ok(arrays)
}

/// `budget` is the bytes that may still be unpacked.
fn read_member(
    archive: &ZipSliceArchive<&[u8]>,
    member: &ZipFileHeaderRecord<'_>,
    budget: &mut u64,
    arrays: &mut Arrays,
) -> Result<()> {
    let (name, size) = (name_of(member), member.uncompressed_size_hint());
    ensure!(size <= *budget, "unpacks to more than the limit of {} MiB", MAX_UNPACKED_BYTES >> 20);
    *budget -= size;
    let stored = archive.get_entry(member.wayfinder()).map_err(damaged)?.data();
    let inflated;
    let bytes = if member.compression_method() == CompressionMethod::STORE {
        stored
    } else {
        inflated = decompress_to_vec_with_limit(stored, size as usize).map_err(damaged)?;
        &inflated
    };
    ensure!(
        bytes.len() as u64 == size && rawzip::crc32(bytes) == member.crc32(),
        "the archive is damaged: {name:.40} has the wrong length or checksum"
    );
    npy::read(&name, bytes, budget, arrays)
}

fn name_of(member: &ZipFileHeaderRecord<'_>) -> String {
    String::from_utf8_lossy(member.file_path().as_ref()).trim_end_matches(".npy").into()
}

fn damaged(cause: impl Display) -> Error {
    Error::Invalid(format!("the archive is damaged: {cause}"))
}
