// A reading as an operator sees it. The model's raw estimate is never shown.
import { call } from "./api.js";
import { classTone, gauge, spectrumChart } from "./charts.js";
import { dateTime, figure, html } from "./dom.js";

const NO_VALUE = {
  below_range: ["Below range", "bad"],
  above_range: ["Above range", "warn"],
  refused: ["Refused", "warn"],
};

export const intervalText = (reading) => `${figure(reading.low)} to ${figure(reading.high)}`;
export const simulatedTag = (record) => record.simulated && html("span", { class: "tag" }, "SIMULATED");

export function conditionPill(reading, schemes) {
  let [name, tone] = NO_VALUE[reading.status] ?? [reading.condition, "neutral"];
  const scheme = schemes[reading.scheme];
  if (reading.status === "ok" && scheme) {
    const place = (dp) => scheme.classes.findIndex((each) => dp <= (each.up_to ?? Infinity));
    const [first, last] = [place(reading.low), place(reading.high)];
    if (name === "undecided") {
      name += `: ${scheme.classes.slice(first, last + 1).map((each) => each.name).join(" or ")}`;
    }
    if (first === last || first === 0) tone = classTone(scheme, first);
  }
  return name && html("span", { class: `pill ${tone}` }, name[0].toUpperCase() + name.slice(1));
}

function estimate(reading, schemes, width) {
  const scheme = schemes[reading.scheme];
  const notes = [
    reading.spread !== null &&
      `Spots ${reading.spot_values.map(figure).join(", ")} (standard deviation ${figure(reading.spread)}).`,
    reading.lab_value !== null && `Laboratory: ${figure(reading.lab_value)}.`,
    scheme && `Limits “${reading.scheme}”: ${scheme.source}.`,
  ];
  return [
    html("div", { class: "headline" },
      html("p", { class: "value" },
        html("small", {}, reading.target === "dp" ? "DP" : reading.target), figure(reading.value)),
      html("div", {},
        html("p", { class: "footnote" },
          html("strong", { class: "interval" }, intervalText(reading)), " 90% interval, NIR estimate"),
        conditionPill(reading, schemes))),
    scheme && gauge(reading, scheme, width),
    html("p", { class: "footnote" }, notes.filter(Boolean).join(" ")),
  ];
}

export function showReading(place, reading, schemes) {
  const width = Math.max(place.clientWidth - 36, 300);
  const spectrum = html("div", { class: "spectrum-place" });
  const [verdict, tone] = NO_VALUE[reading.status] ?? [];
  const parts = [
    html("div", {},
      html("h2", {},
        [reading.asset, reading.location].filter(Boolean).join(" · ") || reading.sample_id || "No asset named"),
      html("p", { class: "footnote" },
        `Reading ${reading.id} · ${dateTime(reading.taken_at)} `, simulatedTag(reading))),
    verdict
      ? html("p", { class: `notice verdict ${tone}` }, html("strong", {}, verdict), reading.reason)
      : estimate(reading, schemes, width),
    reading.note && html("p", { class: "footnote" }, `Note: ${reading.note}`),
    spectrum,
  ];
  place.replaceChildren(...parts.flat().filter(Boolean));
  call("GET", `v1/measurements/${reading.id}/spectrum`).then(
    (found) => spectrum.append(spectrumChart(found, width)),
    (error) => spectrum.append(`No spectrum. ${error.cause}`),
  );
}
