mod gradients;
mod learning;
