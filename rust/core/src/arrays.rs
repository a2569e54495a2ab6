//! Named arrays, the form in which every model is stored, and from which the core loads it.

use std::collections::BTreeMap;

use crate::{Error, Result, ensure};

/// A type that an array may hold.
pub trait Element: Clone {
    const NAME: &'static str;
    fn wrap(values: Vec<Self>) -> Values;
    fn unwrap(values: &Values) -> Option<&[Self]>;
}

macro_rules! elements {
    ($($variant:ident($element:ty)),+) => {
        /// An array's elements, in C order.
        #[derive(Debug, Clone, PartialEq)]
        pub enum Values {
            $($variant(Vec<$element>)),+
        }

        $(impl Element for $element {
            const NAME: &'static str = stringify!($element);

            fn wrap(values: Vec<Self>) -> Values {
                Values::$variant(values)
            }

            fn unwrap(values: &Values) -> Option<&[Self]> {
                if let Values::$variant(values) = values { Some(values) } else { None }
            }
        })+
    };
}

elements!(
    Bool(bool),
    I8(i8),
    U8(u8),
    I16(i16),
    I32(i32),
    I64(i64),
    F32(f32),
    F64(f64),
    Text(String)
);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Arrays(BTreeMap<String, (Vec<usize>, Values)>);

impl Arrays {
    pub fn insert<T: Element>(
        &mut self,
        name: &str,
        shape: &[usize],
        values: Vec<T>,
    ) -> Result<()> {
        let count = shape.iter().try_fold(1usize, |count, &length| count.checked_mul(length));
        ensure!(
            count == Some(values.len()),
            "the array '{name}' has {} values, which do not make the shape {shape:?}",
            values.len()
        );
        self.0.insert(name.into(), (shape.into(), T::wrap(values)));
        Ok(())
    }

    /// Adds an array of `N` columns.
    pub fn insert_rows<T: Element, const N: usize>(
        &mut self,
        name: &str,
        rows: impl IntoIterator<Item = [T; N]>,
    ) {
        let rows = Vec::from_iter(rows);
        self.0.insert(name.into(), (vec![rows.len(), N], T::wrap(rows.into_flattened())));
    }

    /// Adds an array of one axis.
    pub fn insert_list<T: Element>(&mut self, name: &str, values: impl IntoIterator<Item = T>) {
        let values = Vec::from_iter(values);
        self.0.insert(name.into(), (vec![values.len()], T::wrap(values)));
    }

    pub fn insert_scalar<T: Element>(&mut self, name: &str, value: T) {
        self.0.insert(name.into(), (Vec::new(), T::wrap(vec![value])));
    }

    /// Adds the other's arrays, in place of any of the same name.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The arrays whose names start with the prefix, without it.
    pub fn part(&self, prefix: &str) -> Self {
        let own = |(name, array): (&String, &_)| {
            Some((name.strip_prefix(prefix)?.into(), Clone::clone(array)))
        };
        Self(self.0.iter().filter_map(own).collect())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn shape(&self, name: &str) -> Result<&[usize]> {
        Ok(&self.entry(name)?.0)
    }

    /// The values of an array that has this type and shape.
    pub fn get<T: Element>(&self, name: &str, shape: &[usize]) -> Result<&[T]> {
        let (actual, values) = self.entry(name)?;
        ensure!(actual == shape, "the array '{name}' has the shape {actual:?}, not {shape:?}");
        T::unwrap(values)
            .ok_or_else(|| Error::Invalid(format!("the array '{name}' must hold {}", T::NAME)))
    }

    /// The values of an array of one axis, of any length.
    pub fn list<T: Element>(&self, name: &str) -> Result<&[T]> {
        self.get(name, &[self.shape(name)?.first().copied().unwrap_or(0)])
    }

    pub fn scalar<T: Element>(&self, name: &str) -> Result<T> {
        Ok(self.get::<T>(name, &[])?.first().cloned().expect("no axes make one value"))
    }

    pub fn text(&self, name: &str) -> Result<&str> {
        Ok(&self.get::<String>(name, &[])?[0])
    }

    /// Each array's name, shape and values.
    pub fn into_entries(self) -> impl Iterator<Item = (String, Vec<usize>, Values)> {
        self.0.into_iter().map(|(name, (shape, values))| (name, shape, values))
    }

    fn entry(&self, name: &str) -> Result<&(Vec<usize>, Values)> {
        self.0.get(name).ok_or_else(|| Error::Invalid(format!("the array '{name}' is missing")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_is_given_only_with_its_own_type_and_shape() {
        let mut arrays = Arrays::default();
        arrays.insert_rows("pairs", [[1i16, 2], [3, 4], [5, 6]]);
        assert_eq!(arrays.get::<i16>("pairs", &[3, 2]), Ok(&[1, 2, 3, 4, 5, 6][..]));
        for (result, cause) in [
            (arrays.get::<i16>("pairs", &[2, 3]).err(), "shape [3, 2], not [2, 3]"),
            (arrays.list::<i16>("pairs").err(), "shape"),
            (arrays.get::<f32>("pairs", &[3, 2]).err(), "must hold f32"),
            (arrays.scalar::<f64>("other").err(), "'other' is missing"),
            (arrays.insert("short", &[2, 2], vec![0u8; 3]).err(), "3 values"),
        ] {
            assert!(result.unwrap().to_string().contains(cause), "{cause}");
        }
    }
}
