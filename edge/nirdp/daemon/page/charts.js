// The interval against the limits, and the spectrum.
import { figure, svg } from "./dom.js";

const scale = (from, to, start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);
const text = (x, y, content, style = "") => svg("text", { x, y, class: style }, content);

function ticks(low, high, about) {
  const rough = (high - low) / about;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, index) => Number(((first + index) * step).toPrecision(6)));
}

/** The worst class is bad and the best is good. */
export const classTone = (scheme, index) =>
  index === 0 ? "bad" : index === scheme.classes.length - 1 ? "good" : "warn";

export function gauge(reading, scheme, width) {
  const limits = scheme.classes.slice(0, -1).map((each) => each.up_to);
  const top = Math.max(1200, 1.25 * limits.at(-1), 1.05 * reading.high);
  const x = scale(0, top, 0, width);
  const edges = [0, ...limits, top];
  const bands = scheme.classes.map((each, index) => {
    const [left, right] = [x(edges[index]), x(edges[index + 1])];
    const fits = right - left > 7.5 * each.name.length;
    return svg("g", { class: classTone(scheme, index) },
      svg("rect", { class: "band", x: left, y: 0, width: right - left, height: 62 }),
      fits && text((left + right) / 2, 19, each.name, "band-name"));
  });
  const marks = limits.flatMap((limit) => [
    svg("path", { class: "limit", d: `M${x(limit)} 0v68` }),
    text(x(limit), 84, String(limit)),
  ]);
  const [low, high] = [x(Math.max(reading.low, 0)), x(reading.high)];
  const label = `90% interval ${figure(reading.low)} to ${figure(reading.high)}; limits at ${limits.join(", ")}`;
  return svg("svg", { viewBox: `0 0 ${width} 88`, role: "img", "aria-label": label }, bands, marks,
    svg("path", { class: "estimate", d: `M${low} 33v18m0 -9H${high}m0 -9v18` }),
    svg("circle", { class: "point", cx: x(reading.value), cy: 42, r: 10 }));
}

export function spectrumChart({ wavelengths_nm: nm, absorbance }, width) {
  const [height, left, top, bottom] = [Math.min(0.46 * width, 0.3 * innerHeight + 60), 44, 28, 26];
  const [least, most] = [Math.min(...absorbance), Math.max(...absorbance)];
  const margin = Math.max(0.06 * (most - least), 0.01);
  const x = scale(nm[0], nm.at(-1), left, width - 18);
  const y = scale(least - margin, most + margin, height - bottom, top);
  const points = nm.map((each, index) => `${x(each).toFixed(1)},${y(absorbance[index]).toFixed(1)}`);
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Absorbance spectrum" },
    text(0, 14, "Absorbance against wavelength in nm", "start"),
    ticks(least - margin, most + margin, 7).flatMap((tick) => [
      svg("path", { class: "grid", d: `M${left} ${y(tick)}H${width - 18}` }),
      text(left - 8, y(tick) + 5, String(tick), "end"),
    ]),
    ticks(nm[0], nm.at(-1), width / 90).flatMap((tick) => [
      svg("path", { class: "grid", d: `M${x(tick)} ${top}V${height - bottom}` }),
      text(x(tick), height - 6, String(tick)),
    ]),
    svg("polyline", { class: "curve", points: points.join(" ") }));
}
