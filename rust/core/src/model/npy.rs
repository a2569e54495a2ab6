//! One array in NumPy's .npy format.
//!
//! The crates for it parse the header as any Python literal, with a parser that is as large as the
//! detectors themselves. NumPy writes it in one fixed form, and only that is read here.

use crate::arrays::{Arrays, Element};
use crate::{Error, Result, ensure};

const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
const MAX_AXES: usize = 8;
/// What a text takes in memory besides its letters.
const BYTES_PER_TEXT: u64 = 48;

/// Adds the array to `arrays`. `budget` is the bytes that may still be used beyond its own.
pub fn read(name: &str, file: &[u8], budget: &mut u64, arrays: &mut Arrays) -> Result<()> {
    let array = Stored::parse(name, file).ok_or_else(|| {
        Error::Invalid(format!("the archive is damaged: {name:.40} is not a plain array"))
    })?;
    let Stored { shape, data, width, .. } = &array;
    ensure!(
        shape.iter().try_fold(*width, |bytes, &length| bytes.checked_mul(length))
            == Some(data.len()),
        "the archive is damaged: {name:.40} is not as long as its header says"
    );
    match (array.kind, width) {
        ("|b", 1) => array.numbers(arrays, |[byte]| byte != 0),
        ("|u", 1) => array.numbers(arrays, u8::from_le_bytes),
        ("|i", 1) => array.numbers(arrays, i8::from_le_bytes),
        ("<i", 2) => array.numbers(arrays, i16::from_le_bytes),
        ("<i", 4) => array.numbers(arrays, i32::from_le_bytes),
        ("<i", 8) => array.numbers(arrays, i64::from_le_bytes),
        ("<f", 4) => array.numbers(arrays, f32::from_le_bytes),
        ("<f", 8) => array.numbers(arrays, f64::from_le_bytes),
        ("<U", 1..) => {
            let needed = BYTES_PER_TEXT * (data.len() / width) as u64;
            ensure!(needed <= *budget, "the array '{name:.40}' holds too many texts");
            *budget -= needed;
            arrays.insert(name, shape, array.elements().map(text).collect())
        }
        _ => Err(Error::Invalid(format!("the array '{name:.40}' has the wrong type"))),
    }
}

struct Stored<'a> {
    name: &'a str,
    /// The order of an element's bytes and its kind, as in "<f".
    kind: &'a str,
    width: usize,
    is_fortran_order: bool,
    shape: Vec<usize>,
    data: &'a [u8],
}

impl<'a> Stored<'a> {
    /// The header reads `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
    fn parse(name: &'a str, file: &'a [u8]) -> Option<Self> {
        let (length, rest) = file.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (header, data) = rest.split_at_checked(u16::from_le_bytes(*length).into())?;
        let rest = str::from_utf8(header).ok()?.strip_prefix("{'descr': '")?;
        let (element, rest) = rest.split_once('\'')?;
        let (order, rest) = rest.strip_prefix(", 'fortran_order': ")?.split_once(',')?;
        let lengths = rest.strip_prefix(" 'shape': (")?.split_once(')')?.0.split_terminator(',');
        let shape: Vec<usize> =
            lengths.map(|length| length.trim_ascii().parse().ok()).collect::<Option<_>>()?;
        let (kind, count) = element.split_at_checked(2)?;
        let width = count.parse::<usize>().ok()?.checked_mul(if kind == "<U" { 4 } else { 1 })?;
        (shape.len() <= MAX_AXES && matches!(order, "True" | "False")).then_some(Self {
            name,
            kind,
            width,
            is_fortran_order: order == "True",
            shape,
            data,
        })
    }

    fn numbers<T: Element, const WIDTH: usize>(
        &self,
        arrays: &mut Arrays,
        decode: impl Fn([u8; WIDTH]) -> T,
    ) -> Result<()> {
        let values = self.elements().map(|bytes| decode(bytes.as_chunks().0[0]));
        arrays.insert(self.name, &self.shape, values.collect())
    }

    /// Each element's bytes, in C order.
    fn elements(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.data.len() / self.width).map(|index| {
            let step = |(rest, place), &length| (rest / length, place * length + rest % length);
            let place = if self.is_fortran_order {
                self.shape.iter().rev().fold((index, 0), step).1
            } else {
                index
            };
            &self.data[place * self.width..][..self.width]
        })
    }
}

/// From UTF-32, padded with zeros.
fn text(bytes: &[u8]) -> String {
    let letter =
        |&code| char::from_u32(u32::from_le_bytes(code)).unwrap_or(char::REPLACEMENT_CHARACTER);
    String::from_iter(bytes.as_chunks().0.iter().map(letter)).trim_end_matches('\0').into()
}
