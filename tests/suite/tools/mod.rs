//! Writing a tool: the macro, schemas, arguments and results, and how calls are answered.

mod argument_properties;
mod arguments;
mod content;
mod gather;
mod long_numbers;
mod macros;
mod order;
mod parameters;
mod readings;
mod schemas;
mod validator;
