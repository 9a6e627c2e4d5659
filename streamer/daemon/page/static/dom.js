// Elements are made only here, and strings only ever become text, so no name can turn into markup.

export const byId = (id) => document.getElementById(id);

/** `spec` is a tag and its classes, such as "span.muted". Children that are null or false are left out. */
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export function styled(element, style, title) {
  Object.assign(element.style, style);
  if (title) element.title = title;
  return element;
}

/** Replaces only the children that differ, so that a selection or a tooltip outlives an update. */
export function fill(parent, ...children) {
  const wanted = children.flat().filter(Boolean);
  wanted.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > wanted.length) parent.lastElementChild.remove();
}

export const dot = (color) => styled(el("i.dot"), { color });
export const badge = (alert) => el("span.badge", alert);
export const bar = (share, background = "") =>
  el("span.bar", styled(el("i"), { width: `${100 * share}%`, background }));
