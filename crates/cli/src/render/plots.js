// Gives the value of each bar of a plot to a mouse, a finger and a keyboard.

for (const plot of document.querySelectorAll(".plot")) {
  const area = part(plot, ".area", HTMLElement);
  const readout = part(plot, ".readout", HTMLElement);
  const bars = [...area.querySelectorAll("i")];
  let current = bars.findIndex((bar) => bar.classList.contains("blamed"));

  /** @param {number} place */
  const choose = (place) => {
    if (!bars[place]) return;
    bars[current]?.classList.remove("current");
    current = place;
    bars[current].classList.add("current");
    readout.textContent = bars[current].dataset.label ?? "";
  };

  for (const type of ["pointerover", "pointerdown"]) {
    area.addEventListener(type, ({ target }) => choose(bars.findIndex((bar) => bar === target)));
  }
  area.addEventListener("focus", () => choose(Math.max(current, 0)));
  area.addEventListener("keydown", (event) => {
    /** @type {Record<string, number>} */
    const moves = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: bars.length - 1 };
    if (!(event.key in moves)) return;
    event.preventDefault();
    choose(moves[event.key]);
  });
  choose(current);
}
