import { button, counted, element } from "./dom.js";

const MOST_NODES_NAMED = 3;

/** @param {Obstacle} obstacle */
export function obstacleText({ op, reason, advice }) {
  return [
    element("p", {}, element("strong", {}, op), `: ${reason}`),
    ...(advice ? [element("p", {}, `Fix: ${advice}`)] : []),
  ];
}

/**
 * @param {Obstacle[]} obstacles
 * @param {(op: string, name: string) => (() => void) | undefined} finder Gives what shows a node.
 */
export function obstacleList(obstacles, finder) {
  return obstacles.map((obstacle) => {
    const places = obstacle.nodes.slice(0, MOST_NODES_NAMED).map((name) => {
      const show = finder(obstacle.op, name);
      const text = `at ${name}`;
      return show
        ? button({ class: "name link" }, show, text)
        : element("p", { class: "name" }, text);
    });
    const more = obstacle.nodes.length - MOST_NODES_NAMED;
    if (more > 0) places.push(element("p", {}, `and ${counted(more, "other")}`));
    const alike = obstacles.find(({ advice }) => advice === obstacle.advice);
    const isRepeated = obstacle.advice && alike && alike.op !== obstacle.op;
    const [reason, ...advice] = obstacleText(
      isRepeated ? { ...obstacle, advice: `as for ${alike.op}` } : obstacle,
    );
    return element("li", { class: "obstacle" }, reason, ...places, ...advice);
  });
}
