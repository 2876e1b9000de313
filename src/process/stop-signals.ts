/** Node raises the last for Ctrl-Break on Windows, and SIGHUP for a console that is closed. */
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGBREAK'] as const;

export function onStopSignal(stop: () => void): () => void {
  for (const signal of STOP_SIGNALS) process.on(signal, stop);
  return () => {
    for (const signal of STOP_SIGNALS) process.off(signal, stop);
  };
}

export function onIdleProcess(listener: () => void): () => void {
  process.on('beforeExit', listener);
  return () => void process.off('beforeExit', listener);
}
