//! Makes a program smaller for as long as it shows a fault.

use super::program::{Program, Step};

pub fn shrink(mut program: Program, is_faulty: impl Fn(&Program) -> bool) -> Program {
    while let Some(smaller) = smaller_programs(&program).into_iter().find(&is_faulty) {
        program = smaller;
    }
    program
}

fn smaller_programs(program: &Program) -> Vec<Program> {
    let mut smaller = Vec::new();
    let mut add = |change: &dyn Fn(&mut Program)| {
        let mut program = program.clone();
        change(&mut program);
        smaller.push(program);
    };
    for (thread, steps) in program.threads.iter().enumerate() {
        if program.threads.len() > 1 {
            add(&|program| drop(program.threads.remove(thread)));
        }
        for steps in smaller_steps(steps) {
            add(&|program| program.threads[thread].clone_from(&steps));
        }
    }
    if program.spurious > 0 {
        add(&|program| program.spurious = 0);
    }
    smaller
}

fn smaller_steps(steps: &[Step]) -> Vec<Vec<Step>> {
    let mut smaller = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let mut replace =
            |with: &[Step]| smaller.push([&steps[..index], with, &steps[index + 1..]].concat());
        replace(&[]);
        // The body of a `Hold` may need its lock.
        if matches!(step, Step::If(..) | Step::Loop { .. }) {
            replace(step.body());
        }
        if let Step::Loop {
            ref body,
            until,
            cap: Some(cap @ 2..),
        } = *step
        {
            replace(&[Step::Loop {
                body: body.clone(),
                until,
                cap: Some(cap - 1),
            }]);
        }
        for body in smaller_steps(step.body()) {
            replace(&[match *step {
                Step::Hold(access, _) => Step::Hold(access, body),
                Step::If(test, _) => Step::If(test, body),
                Step::Loop { .. } if body.is_empty() => continue,
                Step::Loop { until, cap, .. } => Step::Loop { body, until, cap },
                Step::Do(_) => unreachable!("an action has no body"),
            }]);
        }
    }
    smaller
}
