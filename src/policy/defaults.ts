// What holds where a policy says nothing. It is apart from the schema, so that the console can have it without zod.

export const PRESET_TRIGGERS = { economy: 64_000, balanced: 100_000, roomy: 450_000 };

export type Preset = keyof typeof PRESET_TRIGGERS;

export const PRESET_NAMES = Object.keys(PRESET_TRIGGERS) as Preset[];

export const DEFAULT_POLICY = {
  mode: "on",
  trigger_tokens: PRESET_TRIGGERS.balanced,
  prepare_ratio: 0.9,
  max_wait_seconds: 60,
  retention_days: 30,
  notify_codex: true,
} as const;

export const SUMMARIZER_TIMEOUT_SECONDS = 180;
