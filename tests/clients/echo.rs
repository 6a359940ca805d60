// Made by `tickwright schema --client`. Make it again when the game changes.

#![allow(dead_code, non_camel_case_types)]

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoKeptSample {
    pub flag: bool,
    pub tiny: i8,
    pub byte: u8,
    pub short: i16,
    pub word: u16,
    pub int: i32,
    pub count: u32,
    pub long: i64,
    pub huge: u64,
    pub float: f32,
    pub double: f64,
    pub friend: tickwright_client::EntityId,
    pub text: String,
    pub blob: Vec<u8>,
    pub corner: Vec<f32>,
    pub pixel: Vec<u8>,
    pub runes: Vec<EchoKeptSampleRunes>,
    pub spare: Option<EchoKeptSampleRunes>,
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoKeptSampleRunes {
    pub element: EchoKeptSampleRunesElement,
    pub power: i32,
    pub ward: Option<u16>,
}

#[derive(Copy, Eq, Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum EchoKeptSampleRunesElement {
    #[serde(rename = "plain")]
    Plain,
    #[serde(rename = "wild_fire")]
    WildFire,
    #[serde(rename = "frost")]
    Frost,
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoClock {
    pub ticks: u32,
}

impl tickwright_client::Resource for EchoClock {
    const NAME: &str = "echo.clock";
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoKept {
    pub rough: Vec<f64>,
    pub sample: EchoKeptSample,
}

impl tickwright_client::Component for EchoKept {
    const NAME: &str = "echo.kept";
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoMap {
    pub tiles: Vec<u8>,
}

impl tickwright_client::Resource for EchoMap {
    const NAME: &str = "echo.map";
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoMarked {
}

impl tickwright_client::Component for EchoMarked {
    const NAME: &str = "echo.marked";
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoRunner {
    pub x: f32,
}

impl tickwright_client::Component for EchoRunner {
    const NAME: &str = "echo.runner";
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoWalker {
    pub inputs: Option<u32>,
    pub steps: u32,
}

impl tickwright_client::Component for EchoWalker {
    const NAME: &str = "echo.walker";
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoSet {
    pub sample: EchoKeptSample,
}

impl tickwright_client::Command for EchoSet {
    const NAME: &str = "echo.set";
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoWalk {
    pub steps: u8,
    #[serde(rename = "type")]
    pub type_: EchoKeptSampleRunesElement,
}

impl tickwright_client::Command for EchoWalk {
    const NAME: &str = "echo.walk";
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub struct EchoSaid {
    pub rough: f32,
    pub sample: EchoKeptSample,
}

impl tickwright_client::Message for EchoSaid {
    const NAME: &str = "echo.said";
}
