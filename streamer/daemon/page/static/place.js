// What is shown lives in the address after "#", so every view can be bookmarked.

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const query = (fields) =>
  new URLSearchParams(Object.entries(fields).filter(([, value]) => value)).toString();

/** Changes some fields, without a step in the browser's history. */
export const adjust = (fields) => location.replace(`#${query({ ...place(), ...fields })}`);
