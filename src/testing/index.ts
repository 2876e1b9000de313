export type {Difference} from '../replay/differences.js';
export type {Replay} from '../replay/replay.js';
export {type ConformanceCase, conformance, scriptedPrompts} from './conformance.js';
export type {ConformancePrompts, ConformanceSubject} from './conformance-trial.js';
export type {ModelReply, ModelRequest} from './model-api.js';
export {playRecording, replayRecording} from './play.js';
export {type ScriptedModel, type ScriptedModelOptions, startScriptedModel} from './scripted-model.js';
