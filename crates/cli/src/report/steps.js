// @ts-check
// Steps through the changes that passes made to a function. The IR is only ever set as text.
{
  /** @typedef {{ caption: string, diff: string, text: string }} Step */
  /** @typedef {{ name: string, steps: Step[] }} Changed */

  const section = /** @type {HTMLElement} */ (document.querySelector("#steps"));
  /** @type {(selector: string) => any} */
  const part = (selector) => section.querySelector(selector);
  /** @type {Changed[]} */
  const functions = JSON.parse(section.dataset.functions ?? "[]");
  /** @type {HTMLSelectElement} */
  const chosen = part(".function");
  /** @type {HTMLSelectElement} */
  const passes = part(".passes");
  /** @type {HTMLInputElement} */
  const whole = part(".whole");

  /** @type {(line: string) => HTMLElement} */
  const coloured = (line) => {
    const element = document.createElement(line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span");
    element.textContent = `${line}\n`;
    return element;
  };

  const showStep = () => {
    const step = functions[chosen.selectedIndex].steps[passes.selectedIndex];
    const lines = document.createDocumentFragment();
    if (whole.checked || step.diff === "") lines.append(step.text || "The function does not exist here.");
    else for (const line of step.diff.trimEnd().split("\n")) lines.append(coloured(line));
    part("pre").replaceChildren(lines);
    part(".caption").textContent = step.caption;
    part(".previous").disabled = passes.selectedIndex === 0;
    part(".next").disabled = passes.selectedIndex === passes.length - 1;
  };

  const showFunction = () => {
    passes.length = 0;
    for (const step of functions[chosen.selectedIndex].steps) passes.add(new Option(step.caption));
    passes.selectedIndex = 1;
    showStep();
  };

  /** @type {(distance: number) => void} */
  const move = (distance) => {
    passes.selectedIndex += distance;
    showStep();
  };

  for (const { name } of functions) chosen.add(new Option(name));
  chosen.addEventListener("change", showFunction);
  passes.addEventListener("change", showStep);
  whole.addEventListener("change", showStep);
  part(".previous").addEventListener("click", () => move(-1));
  part(".next").addEventListener("click", () => move(1));
  showFunction();
}
