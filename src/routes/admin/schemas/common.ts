import * as z from "zod";

export interface Operation {
  method: "get" | "put" | "post" | "patch" | "delete";
  path: string;
  summary: string;
  /** `admin` is the operator, or an admin key of the tenant in the path. */
  access: "operator" | "admin";
  query?: z.ZodObject;
  body?: z.ZodType;
  /** A JSON reply, or the media types of a download. */
  reply: z.ZodType | readonly string[];
}

export const time = z.iso.datetime();

/** A bound of a span of time, in the form that is stored. */
export const instant = z
  .union([z.iso.date(), z.iso.datetime({ offset: true })], { error: "expected a date or a time in ISO 8601" })
  .transform((text) => new Date(text).toISOString());

export const name = z
  .string()
  .trim()
  .min(1)
  .max(100)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, "must not hold control characters");

export const reason = z.string().trim().min(1, "say why").max(1_000).describe("Goes into the audit log, readably");

export const pageQuery = z.strictObject({
  limit: z.coerce.number<number>().int().min(1).max(1_000).default(100),
  cursor: z.string().min(1).max(200).optional().describe("The `next_cursor` of the page before"),
});

export const numberCursor = z
  .string()
  .regex(/^\d{1,15}$/, "expected the next_cursor of the page before")
  .optional();

export function page<Row extends z.ZodType>(
  row: Row,
): z.ZodObject<{ data: z.ZodArray<Row>; next_cursor: z.ZodNullable<z.ZodString> }> {
  return z.object({ data: z.array(row), next_cursor: z.string().nullable() });
}

export const deleted = z.object({ deleted: z.literal(true) });

export const errorSchema = z.object({
  error: z.object({
    code: z.string(),
    message: z.string().describe("With several fields at fault: `field: why; field: why`"),
    param: z.string().nullable().describe("The first field at fault"),
  }),
});
