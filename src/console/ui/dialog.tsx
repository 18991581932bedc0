import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Form, type FormProps } from "./form.tsx";
import { Icon, type IconName } from "./icon.tsx";

interface DialogProps {
  title: string;
  about: string;
  wide?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

/** It is open for as long as it is drawn. */
export function Dialog({ title, about, wide, onClose, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing, rather than only removing it, gives the focus back to the button that opened it.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} class={wide ? "wide" : ""} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      <p class="muted">{about}</p>
      {children}
      <button type="button" class="quiet close" aria-label="Close" onClick={onClose}>
        <Icon name="close" />
      </button>
    </dialog>
  );
}

interface OpenerProps extends Pick<DialogProps, "about" | "wide"> {
  icon?: IconName;
  label: string;
  /** The dialog's title, where the button's label is not enough. */
  title?: string;
  class?: string;
}

/** A button that opens a dialog. */
export function Opener(props: OpenerProps & { children(close: () => void): ComponentChildren }): JSX.Element {
  const [open, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <button type="button" class={props.class} onClick={() => setOpen(true)}>
        {props.icon && <Icon name={props.icon} />}
        {props.label}
      </button>
      {open && (
        <Dialog title={props.title ?? props.label} about={props.about} wide={props.wide} onClose={close}>
          {props.children(close)}
        </Dialog>
      )}
    </>
  );
}

/** A button that opens a form, which closes once it has been submitted with success. */
export function Ask(props: OpenerProps & FormProps): JSX.Element {
  return (
    <Opener {...props}>
      {(close) => <Form {...props} onCancel={close} onSubmit={(values) => props.onSubmit(values).then(close)} />}
    </Opener>
  );
}
