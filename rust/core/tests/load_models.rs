//! The loader, on every saved sample and on files that were damaged on purpose.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use haarwolf_core::detection::{Detection, Settings};
use haarwolf_core::image::{PixelFormat, Raster, Size};
use haarwolf_core::model::{AnyModel, FORMAT_VERSION, MAX_UNPACKED_BYTES, Model};
use haarwolf_core::random::generator;
use haarwolf_core::simd::SimdLevel;
use haarwolf_core::{Error, Runtime};
use rand::Rng;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const MEMORY_CAP: usize = 400 << 20;

/// Past the cap, an allocation fails, and that ends the tests.
struct Capped(AtomicUsize);

// SAFETY: it only passes calls on to the system's allocator, or refuses them.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if self.0.fetch_add(layout.size(), Ordering::Relaxed) + layout.size() > MEMORY_CAP {
            return std::ptr::null_mut();
        }
        // SAFETY: by the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Ordering::Relaxed);
        // SAFETY: by the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Capped = Capped(AtomicUsize::new(0));

type Members = Vec<(String, Vec<u8>)>;

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)).unwrap()
}

fn detectors() -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/models");
    let names =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let is_detector = |name: &String| {
        name.ends_with(".npz") && (name.starts_with("cascade") || name.starts_with("detector"))
    };
    let mut names = Vec::from_iter(names.filter(is_detector));
    names.sort();
    assert!(names.len() >= 6);
    names.iter().map(|name| sample(&format!("tests/models/{name}"))).collect()
}

fn unpacked(file: &[u8]) -> Members {
    let mut archive = ZipArchive::new(Cursor::new(file)).unwrap();
    let member = |index| {
        let (mut member, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
        member.read_to_end(&mut bytes).unwrap();
        (String::from_utf8_lossy(member.name_raw()).into(), bytes)
    };
    (0..ZipArchive::new(Cursor::new(file)).unwrap().len()).map(member).collect()
}

fn packed(members: &Members, method: CompressionMethod) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn detect(
    model: &Model,
    level: SimdLevel,
    bytes: &[u8],
    size: Size,
) -> haarwolf_core::Result<Vec<[i32; 4]>> {
    let image = Raster { bytes, size, stride: 3 * size.width, format: PixelFormat::Rgb };
    let found = model.detect(Runtime::new(level, 1), image, &Settings::default())?;
    Ok(found.iter().map(|found| found.pixel_box).collect())
}

/// Shoulders, a neck and hair, and a pale oval with eyes, brows, a nose and a mouth.
fn drawn_face(size: Size) -> Vec<u8> {
    let parts = [
        ([60.0, 112.0, 48.0, 26.0], [40, 70, 130]),
        ([60.0, 82.0, 11.0, 12.0], [195, 150, 120]),
        ([60.0, 42.0, 27.0, 30.0], [35, 25, 20]),
        ([60.0, 50.0, 23.0, 31.0], [225, 180, 150]),
        ([50.0, 44.0, 5.0, 2.5], [50, 35, 30]),
        ([70.0, 44.0, 5.0, 2.5], [50, 35, 30]),
        ([50.0, 38.0, 6.5, 1.3], [110, 75, 55]),
        ([70.0, 38.0, 6.5, 1.3], [110, 75, 55]),
        ([60.0, 57.0, 4.5, 1.6], [165, 115, 95]),
        ([60.0, 66.0, 9.0, 2.5], [160, 75, 75]),
    ];
    let colour = |at: usize| {
        let (x, y) = ((at % size.width) as f64, (at / size.width) as f64);
        let is_within = |[cx, cy, a, b]: [f64; 4]| ((x - cx) / a).hypot((y - cy) / b) <= 1.0;
        parts.iter().rfind(|part| is_within(part.0)).map_or([70, 60, 60], |part| part.1)
    };
    (0..size.area()).flat_map(colour).collect()
}

#[test]
fn each_family_finds_a_drawn_face_alike_at_every_level() {
    let size = Size::new(120, 100);
    let picture = drawn_face(size);
    for name in ["face", "face-wild", "face-accurate"] {
        let model = Model::load(&sample(&format!("python/haarwolf/models/{name}.npz"))).unwrap();
        let boxes = detect(&model, SimdLevel::best(), &picture, size).unwrap();
        let [[x, y, width, height]] = boxes[..] else { panic!("{name}: {boxes:?}") };
        assert!(
            (2 * x + width - 120).abs() < 10 && (2 * y + height - 102).abs() < 14,
            "{name}: {boxes:?}"
        );
        assert!((38..66).contains(&width), "{name}: {boxes:?}");
        for level in SimdLevel::available() {
            assert_eq!(detect(&model, level, &picture, size).unwrap(), boxes, "{name}");
        }
    }
}

#[test]
fn every_sample_loads_and_errors_have_kinds() {
    for file in detectors() {
        assert!(!Model::load(&file).unwrap().classes().is_empty());
    }
    let classifier = Model::load(&sample("tests/models/classifier-v2.npz")).err();
    assert_eq!(classifier, Some(Error::NotADetector("LBPClassifier".into())));
    assert!(matches!(Model::load(&sample("tests/models/cascade-v3.xml")), Err(Error::BadModel(_))));
    let mut members = unpacked(&detectors()[0]);
    let version = &mut members[0].1;
    *version.iter_mut().nth_back(7).unwrap() = 99;
    let later = Model::load(&packed(&members, CompressionMethod::Stored)).err();
    assert_eq!(later, Some(Error::UnknownVersion { version: 99, newest: FORMAT_VERSION }));
}

#[test]
fn a_zip_bomb_is_refused_whatever_size_it_claims() {
    let mut members = unpacked(&detectors()[0]);
    let size = MAX_UNPACKED_BYTES as u32 + 12345;
    members.push(("bomb.npy".into(), vec![0; size as usize]));
    let mut bomb = packed(&members, CompressionMethod::Deflated);
    assert!(Model::load(&bomb).err().unwrap().to_string().contains("limit"));
    while let Some(at) = bomb.windows(4).position(|bytes| bytes == size.to_le_bytes()) {
        bomb[at..at + 4].copy_from_slice(&1000u32.to_le_bytes());
    }
    assert!(Model::load(&bomb).err().unwrap().to_string().contains("damaged"));
}

/// `HAARWOLF_MUTANTS` sets their number. Most are changed inside the zip, past its checksums.
#[test]
fn a_mutated_model_is_refused_or_runs() {
    let count = std::env::var("HAARWOLF_MUTANTS").map_or(3000, |count| count.parse().unwrap());
    let (mut files, mut rng, mut refused) = (detectors(), generator(0), 0);
    files.extend(
        ["network-classifier", "inspector", "outliner"]
            .map(|kind| sample(&format!("tests/models/{kind}-v5.npz"))),
    );
    let members = Vec::from_iter(files.iter().map(|file| unpacked(file)));
    let size = Size::new(48, 40);
    let picture = Vec::from_iter((0..3 * size.area()).map(|_| rng.random::<u8>()));
    let (runtime, mut scratch) = (Runtime::new(SimdLevel::best(), 1), Vec::new());
    let raster = Raster { bytes: &picture, size, stride: 3 * size.width, format: PixelFormat::Rgb };
    let pixels = raster.packed(runtime.simd, false, &mut scratch).unwrap();
    for turn in 0..count {
        let mut file = files[turn % files.len()].clone();
        if rng.random_bool(0.2) {
            mutate(&mut rng, &mut file);
        } else {
            let mut members = members[turn % files.len()].clone();
            let at = rng.random_range(0..members.len());
            match rng.random_range(0..20) {
                0 => drop(members.remove(at)),
                1 => members[at].1 = members[rng.random_range(0..members.len())].1.clone(),
                _ => mutate(&mut rng, &mut members[at].1),
            }
            file = packed(&members, CompressionMethod::Stored);
        }
        match AnyModel::load(&file) {
            Ok(AnyModel::Detector(model)) => {
                drop(detect(&model, SimdLevel::best(), &picture, size))
            }
            Ok(AnyModel::Classifier(model)) => drop(model.classify(runtime, pixels)),
            Ok(AnyModel::Inspector(model)) => drop(model.inspect(runtime, pixels)),
            Ok(AnyModel::Outliner(model)) => {
                let boxes =
                    [[2.0, 2.0, 20.0, 20.0], [0.0, 0.0, 90.0, 70.0]].map(Detection::from_frame);
                drop(model.outline(runtime, pixels, &boxes))
            }
            Err(error) => {
                assert!(!matches!(error, Error::Invalid(_)), "{error}");
                refused += 1;
            }
        }
    }
    assert!((count / 4..count).contains(&refused), "{refused} of {count} were refused");
}

fn mutate(rng: &mut impl Rng, bytes: &mut Vec<u8>) {
    const HEADER: usize = 128;
    for _ in 0..rng.random_range(1..3) {
        let length = bytes.len();
        let at = match rng.random_range(0..4) {
            0 => rng.random_range(0..length.min(HEADER)),
            1 => length - 1 - rng.random_range(0..length.min(8)),
            _ => rng.random_range(HEADER.min(length - 1)..length),
        };
        match rng.random_range(0..12) {
            0 => bytes.truncate(at + 1),
            1..4 => bytes[at] ^= 1 << rng.random_range(0..8),
            4..7 => bytes[at] = b"\x00\x01\x7f\x80\xff09"[rng.random_range(0..7)],
            _ => bytes[at] = rng.random(),
        }
    }
}
