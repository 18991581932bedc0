// Drops the lines that workerd prints when all is well. Turning its log off would also hide an alarm, a timer or a
// `waitUntil` that throws, and the plugin writes straight to this process's output.
const EXPECTED = [
  // It calls an error "uncaught" when it leaves an object, though the caller catches it.
  /^uncaught exception; source = Uncaught \(in promise\); stack = (Refusal: |Error: (The test broke |disk full))/,
  // An object was restarted on purpose.
  /^uncaught exception; exception = .* The clock was set back/,
  // A client hung up.
  /^exception = \S+ disconnected: pump canceled/,
  // An alarm was moved just as it was due.
  /^NOSENTRY SQLite alarm handler canceled/,
];

export default function setUp() {
  for (const stream of [process.stdout, process.stderr]) {
    const write: any = stream.write.bind(stream);
    stream.write = (text: any, ...rest: any[]) =>
      EXPECTED.some((line) => line.test(String(text))) || write(text, ...rest);
  }
}
