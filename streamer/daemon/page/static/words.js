// Numbers and times as people read them.

export const secondsOf = (time) => Date.parse(time) / 1000;
export const count = (number) => number.toLocaleString();
export const percent = (share) => `${Math.round(100 * share)}%`;
export const number = (value) => value.toLocaleString(undefined, { maximumSignificantDigits: 5 });

export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const minutes = Math.round(whole / 60);
  if (whole < 100) return `${whole} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes >= 2880) return `${Math.round(minutes / 1440)} days`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

const [MINUTE, SECOND, DAY] = [
  { hour: "2-digit", minute: "2-digit" },
  { hour: "2-digit", minute: "2-digit", second: "2-digit" },
  { month: "short", day: "numeric" },
].map((fields) => new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...fields }));

export const clock = (seconds, exact = false) => (exact ? SECOND : MINUTE).format(1000 * seconds);

/** With the date, unless that is today's. */
export function moment(seconds) {
  const isToday = new Date(1000 * seconds).toDateString() === new Date().toDateString();
  return isToday ? clock(seconds) : `${DAY.format(1000 * seconds)} ${clock(seconds)}`;
}

export const lastReading = (device) =>
  device.last_reading ? `${duration(secondsOf(device.now) - secondsOf(device.last_reading))} ago` : "never";
