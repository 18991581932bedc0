import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Reply } from "./api.ts";

interface OpenTenant {
  tenant: string;
  /** Undefined until it has loaded. Pages do not wait for it. */
  info?: Reply<"getTenant">;
  isOperator: boolean;
  refresh(): void;
}

export const TenantContext = createContext<OpenTenant>({ tenant: "", isOperator: false, refresh() {} });

export function useTenant(): OpenTenant {
  return useContext(TenantContext);
}
