//! Writes NaN and the infinities by name. serde_json writes `null`, which a model reads as no value.

use serde::ser::{self, Serialize, Serializer};

/// Wraps a value, a serializer or one of its compound parts, and wraps whatever passes through it.
pub(super) struct Named<T>(pub T);

pub(super) const NAMES: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

fn name_of(float: f64) -> &'static str {
    let [nan, above, below] = NAMES;
    match float {
        f64::INFINITY => above,
        f64::NEG_INFINITY => below,
        _ => nan,
    }
}

impl<T: Serialize + ?Sized> Serialize for Named<&T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Named(serializer))
    }
}

macro_rules! as_they_are {
    ($($method:ident($($argument:ident: $ty:ty),*);)*) => {$(
        fn $method(self, $($argument: $ty),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($argument),*)
        }
    )*};
}

macro_rules! floats {
    ($($method:ident: $ty:ty),*) => {$(
        fn $method(self, value: $ty) -> Result<S::Ok, S::Error> {
            if value.is_finite() { self.0.$method(value) } else { self.0.serialize_str(name_of(value.into())) }
        }
    )*};
}

macro_rules! with_a_value {
    ($($method:ident($($argument:ident: $ty:ty),*);)*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $($argument: $ty,)* value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($argument,)* &Named(value))
        }
    )*};
}

macro_rules! compounds {
    ($($part:ident: $method:ident($($argument:ident: $ty:ty),*);)*) => {$(
        type $part = Named<S::$part>;

        fn $method(self, $($argument: $ty),*) -> Result<Self::$part, S::Error> {
            self.0.$method($($argument),*).map(Named)
        }
    )*};
}

impl<S: Serializer> Serializer for Named<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    floats!(serialize_f32: f32, serialize_f64: f64);

    as_they_are! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_i128(value: i128);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_u128(value: u128);
        serialize_char(value: char);
        serialize_str(value: &str);
        serialize_bytes(value: &[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: &'static str);
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str);
    }

    with_a_value! {
        serialize_some();
        serialize_newtype_struct(name: &'static str);
        serialize_newtype_variant(name: &'static str, index: u32, variant: &'static str);
    }

    compounds! {
        SerializeSeq: serialize_seq(length: Option<usize>);
        SerializeTuple: serialize_tuple(length: usize);
        SerializeTupleStruct: serialize_tuple_struct(name: &'static str, length: usize);
        SerializeTupleVariant: serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, length: usize);
        SerializeMap: serialize_map(length: Option<usize>);
        SerializeStruct: serialize_struct(name: &'static str, length: usize);
        SerializeStructVariant: serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, length: usize);
    }
}

macro_rules! parts {
    ($($part:ident: $($method:ident($($key:ident)?)),+;)*) => {$(
        impl<S: ser::$part> ser::$part for Named<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result<(), S::Error> {
                self.0.$method($($key,)? &Named(value))
            })+

            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }
        }
    )*};
}

parts! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(key);
    SerializeStructVariant: serialize_field(key);
}
