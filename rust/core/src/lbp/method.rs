//! How a circle of bits becomes a code. Names and numbering are scikit-image's.

use std::str::FromStr;

use crate::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Default,
    Ror,
    Uniform,
    NriUniform,
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "default" => Ok(Self::Default),
            "ror" => Ok(Self::Ror),
            "uniform" => Ok(Self::Uniform),
            "nri_uniform" => Ok(Self::NriUniform),
            _ => Err(Error::Invalid(format!(
                "method must be default, ror, uniform or nri_uniform, not {name:?}"
            ))),
        }
    }
}

impl Method {
    /// One more than the largest code.
    pub fn bins(self, points: u32) -> usize {
        let points = points as usize;
        match self {
            Self::Default | Self::Ror => 1 << points,
            Self::Uniform => points + 2,
            Self::NriUniform => points * (points - 1) + 3,
        }
    }

    /// Replaces bit patterns by their codes. Each loop is free of branches, so it vectorises.
    #[inline(always)]
    pub fn encode(self, points: u32, patterns: &mut [u32]) {
        let all = (1 << points) - 1;
        let turned = |bits: u32, by: u32| (bits << by | bits >> (points - by)) & all;
        // Where runs of ones begin. A uniform pattern has at most one such place.
        let run_starts = |bits: u32| bits & !turned(bits, 1);
        let is_uniform = |starts: u32| starts & starts.wrapping_sub(1) == 0;
        match self {
            Self::Default => {}
            Self::Ror => {
                for chunk in patterns.chunks_mut(64) {
                    let mut originals = [0; 64];
                    originals[..chunk.len()].copy_from_slice(chunk);
                    for by in 1..points {
                        for (least, &bits) in chunk.iter_mut().zip(&originals) {
                            *least = turned(bits, by).min(*least);
                        }
                    }
                }
            }
            Self::Uniform => {
                for bits in patterns {
                    let ones = bits.count_ones();
                    *bits = if is_uniform(run_starts(*bits)) { ones } else { points + 1 };
                }
            }
            Self::NriUniform => {
                let flat = points * (points - 1) + 1;
                for bits in patterns {
                    let (ones, starts) = (bits.count_ones(), run_starts(*bits));
                    let start = (starts.wrapping_sub(1) & all).count_ones();
                    let turn = if start == 0 { 0 } else { points - start };
                    let run = (ones * points + turn + 1).wrapping_sub(points);
                    let constant = if ones == 0 { 0 } else { flat };
                    let uniform = if starts == 0 { constant } else { run };
                    *bits = if is_uniform(starts) { uniform } else { flat + 1 };
                }
            }
        }
    }
}
