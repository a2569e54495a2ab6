//! The settings of a training that hold for any task.

/// A struct of numbers, each with its allowed range.
macro_rules! settings {
    ($settings:ident; $($(#[$doc:meta])* $name:ident: $type:ty = $range:expr;)+) => {
        #[derive(Debug, Clone, Copy, Default)]
        pub struct $settings {
            $($(#[$doc])* pub $name: $type,)+
        }

        impl $settings {
            /// Each field is a scalar array of its name.
            pub fn from_arrays(arrays: &$crate::arrays::Arrays) -> $crate::Result<Self> {
                $(
                    let $name: f64 = arrays.scalar(stringify!($name))?;
                    $crate::ensure!($range.contains(&$name), "{} is out of range", stringify!($name));
                )+
                Ok(Self { $($name: $name as $type,)+ })
            }
        }
    };
}
pub(crate) use settings;

settings! {
    Schedule;
    steps: usize = 1.0..=1e9;
    batch: usize = 1.0..=64.0;
    /// The side of a sample.
    side: usize = 32.0..=1024.0;
    /// The first layers, which do not change.
    frozen: usize = 1.0..=255.0;
    /// The layers that come from the image classifier, and take the first of the two rates.
    backbone: usize = 0.0..=255.0;
    /// A step's size, as a share of the root mean square of a layer's weights.
    backbone_rate: f32 = 0.0..=1.0;
    head_rate: f32 = 0.0..=1.0;
    /// Adam's rates, as multiples of the layer's.
    depthwise_rate: f32 = 0.0..=100.0;
    normalisation_rate: f32 = 0.0..=100.0;
    output_rate: f32 = 0.0..=100.0;
    momentum: f32 = 0.0..=0.99;
    /// Shares of the steps: while the rate rises, and while it stays.
    warm_up: f32 = 0.0..=1.0;
    plateau: f32 = 0.0..=0.99;
    /// The share of the steps, at the end, that take no products of bytes, so that the weights do not
    /// settle on those roundings.
    exact_share: f32 = 0.0..=1.0;
    /// In so many first steps, the gains and biases follow the statistics of the new samples. Otherwise
    /// normalising by those would change what the network computes, and so much of what it knew.
    adopting_steps: usize = 0.0..=1e3;
    /// The share of the samples that skip each residual branch.
    drop_path: f64 = 0.0..=0.75;
    /// The most that the logarithm of a channel's gain varies, after the frozen layers.
    perturbation: f64 = 0.0..=4.0;
}

impl Schedule {
    /// A layer's rate at a step.
    pub fn rate(&self, layer: usize, step: usize) -> f32 {
        let done = (step as f32 + 0.5) / self.steps as f32;
        let share = (done / self.warm_up).min((1.0 - done) / (1.0 - self.plateau)).clamp(0.0, 1.0);
        share * if layer < self.backbone { self.backbone_rate } else { self.head_rate }
    }
}
