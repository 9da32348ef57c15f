//! 1,138 programs whose outcomes, counts and races were computed by herd7; see `data/README.md`.

use crate::interpret::{Run, builder, explore};
use fsv::model::{Kind, Memory, Verdict};
use fsv_oracle::program::{Op, Outcome, Program, Step};
use serde_json::Value;
use std::sync::atomic::Ordering::*;

pub struct Case {
    pub name: String,
    pub program: Program,
    pub json: Value,
}

impl Case {
    /// The number of executions and the outcomes, or `None` if it has a race.
    pub fn answer(&self, memory: Memory) -> Option<(u64, Vec<Outcome>)> {
        let answer = &self.json[if memory == Memory::Sc { "sc" } else { "weak" }];
        Some((
            answer["executions"].as_u64()?,
            serde_json::from_value(answer["outcomes"].clone()).unwrap(),
        ))
    }
}

fn step(json: &Value) -> Step {
    let order = |field: &str| match json[field].as_str().unwrap() {
        "rlx" => Relaxed,
        "acq" => Acquire,
        "rel" => Release,
        "acqrel" => AcqRel,
        _ => SeqCst,
    };
    let (at, value) = (
        json["loc"].as_u64().unwrap_or(0) as usize,
        json["val"].as_i64().unwrap_or(0),
    );
    let op = match json["op"].as_str().unwrap() {
        "load" => Op::Load(at, order("ord")),
        "store" => Op::Store(at, value, order("ord")),
        "swap" => Op::Swap(at, value, order("ord")),
        "add" => Op::Add(at, value, order("ord")),
        "cas" => Op::Cas {
            at,
            expect: json["expect"].as_i64().unwrap(),
            new: value,
            orders: [order("ord"), order("fail")],
            weak: false,
        },
        "fence" => Op::Fence(order("ord")),
        "read" => Op::Read(at),
        _ => Op::Write(at, value),
    };
    Step {
        op,
        guard: serde_json::from_value(json["if"].clone()).unwrap(),
    }
}

pub fn cases() -> impl Iterator<Item = Case> {
    parse(include_str!("data/litmus.jsonl"))
}

pub fn parse(lines: &str) -> impl Iterator<Item = Case> {
    lines.lines().map(|line| {
        let json: Value = serde_json::from_str(line).unwrap();
        let threads = json["threads"]
            .as_array()
            .unwrap()
            .iter()
            .map(|ops| ops.as_array().unwrap().iter().map(step).collect());
        let program = Program {
            locations: json["locations"].as_u64().unwrap() as usize,
            threads: threads.collect(),
        };
        Case {
            name: json["name"].as_str().unwrap().into(),
            program,
            json,
        }
    })
}

fn check_all(memory: Memory) {
    assert_eq!(cases().count(), 1138);
    for case in cases() {
        let (report, mut outcomes) = explore(&builder(memory), || case.program.run());
        let Some(answer) = case.answer(memory) else {
            assert_eq!(report.kind, Some(Kind::DataRace), "{}", case.name);
            continue;
        };
        outcomes.dedup();
        assert_eq!(report.verdict, Verdict::Verified, "{}: {report}", case.name);
        assert_eq!((report.executions, outcomes), answer, "{}", case.name);
    }
}

#[test]
fn exact_under_rc11() {
    check_all(Memory::Rc11);
}

#[test]
fn exact_under_sequential_consistency() {
    check_all(Memory::Sc);
}
