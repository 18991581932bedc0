import type { Store } from "./store.ts";

/** Text that an operator has fixed on the thread. Every later checkpoint holds it. */
export interface Pin {
  id: string;
  text: string;
  at: number;
  by: string;
}

export function pinsOf(store: Store): Pin[] {
  return store.has("pins") ? store.getJson<Pin[]>("pins") : [];
}

export function setPins(store: Store, pins: Pin[]): void {
  store.putJson("pins", pins);
}
