import {check} from './check.js';
import {checkout} from './checkout.js';
import {prepare} from './prepare.js';
import type {Stages} from './stage.js';
import {turn} from './turn.js';

export const STAGES: Stages = {checkout, prepare, turn, check};
