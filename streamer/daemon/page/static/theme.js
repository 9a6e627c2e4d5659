// The theme follows the system's until the button chooses one.

const THEMES = ["Auto", "Light", "Dark"];
const KEY = "streamer-theme";
const PHASES = ["#e8912d", "#3f8ae0", "#2fa77c", "#9a6fdc", "#d9679f", "#27aebf", "#a8a324", "#a9744f"];
const IDLE = "#8d97a6";

export const phaseColor = (phase) =>
  !phase || phase.idle || phase.index === null ? IDLE : PHASES[phase.index % PHASES.length];
export const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function remembered(theme) {
  try {
    if (theme) localStorage.setItem(KEY, theme);
    return localStorage.getItem(KEY);
  } catch {
    return null; // the browser is set to keep nothing
  }
}

export function startTheme(button, onChange) {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  let theme = remembered() ?? "Auto";
  const apply = () => {
    document.documentElement.classList.toggle("dark", theme === "Auto" ? systemIsDark.matches : theme === "Dark");
    button.textContent = `◐ ${theme}`;
    onChange();
  };
  systemIsDark.addEventListener("change", apply);
  button.addEventListener("click", () => {
    theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
    remembered(theme);
    apply();
  });
  apply();
}
