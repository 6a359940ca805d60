use super::Call;
use crate::util::text::printable;

const MAX_LINE_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Severity {
    Debug,
    Info,
    Warn,
    Error,
}

/// Counts one system's lines in the present second of real time.
#[derive(Debug, Default)]
pub(crate) struct LogGate {
    second: u64,
    lines: u64,
}

impl Call {
    pub(crate) fn log(&self, severity: Severity, message: &str) {
        if self.scratch.cursor.is_rerun {
            return;
        }
        // Lines that nobody would see should not use up the allowance.
        if matches!(severity, Severity::Debug)
            && !tracing::enabled!(target: "plugin", tracing::Level::DEBUG)
        {
            return;
        }
        let system = &*self.run.system.declared.name;
        let allowed = u64::from(self.run.system.config.limits.log_lines_per_second);
        let (second, mut gate) = (self.run.moment.uptime.as_secs(), self.run.log_gate.lock());
        if gate.second != second {
            if gate.lines > allowed && allowed > 0 {
                tracing::warn!(target: "plugin", %system, "dropped {} log lines", gate.lines - allowed);
            }
            *gate = LogGate { second, lines: 0 };
        }
        gate.lines += 1;
        if gate.lines > allowed {
            return;
        }
        drop(gate);
        severity.log(system, message);
    }
}

impl Severity {
    /// Writes a guest's line to the log, with no limit on the rate.
    pub(crate) fn log(self, system: &str, message: &str) {
        let message = printable(message, MAX_LINE_BYTES);
        match self {
            Self::Debug => tracing::debug!(target: "plugin", %system, "{message}"),
            Self::Info => tracing::info!(target: "plugin", %system, "{message}"),
            Self::Warn => tracing::warn!(target: "plugin", %system, "{message}"),
            Self::Error => tracing::error!(target: "plugin", %system, "{message}"),
        }
    }
}
